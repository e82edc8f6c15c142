package provider

// SetRandom makes the client's jitter repeatable.
func (c *Client) SetRandom(random func() float64) { c.random = random }
