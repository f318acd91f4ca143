package statetables

// The roles of the hidden columns, for the tests' model of Paimon.
const (
	RoleTime        = roleTime
	RoleNegatedTime = roleNegatedTime
	RoleID          = roleID
	RoleSource      = roleSource
)
