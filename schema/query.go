package schema

// Query is a named query as it was declared, and the form in which it is stored.
type Query struct {
	Name       string      `json:"name"`
	Parameters []Parameter `json:"parameters,omitempty"`
	SQL        string      `json:"sql"`
}

// Parameter is one of a Query's.
type Parameter struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Optional says that it has a default, which is NULL if Default is nil.
	Optional bool    `json:"optional,omitempty"`
	Default  *string `json:"default,omitempty"`
}
