package service

// TableConfig holds the settings that generated jobs connect with.
type TableConfig struct{}
