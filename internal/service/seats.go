package service

// seats lists the modules that a person signs for.
func (n *snapshot) seats(string) []string { return nil }
