package configstore

import _ "embed" // For the schema.

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of mcp.json, for editors. [Parse] also refuses
// a few things that a schema cannot express, such as a repeated key.
func Schema() []byte { return []byte(schema) }
