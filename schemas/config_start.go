package schemas

// StartsWithin returns the start_timeout, which may be Never.
func (c *Config) StartsWithin() Duration {
	if c.StartTimeout == nil {
		return Never
	}
	return *c.StartTimeout
}
