// Package configstore reads and writes mcp.json, the list of MCP servers.
//
//	store := &configstore.Store{Path: "mcp.json"}
//	err := store.Upsert(ctx, configstore.Server{ID: "files", Command: "files-server"})
//	config, err := store.Get()
//
// Versions 1, 2 and 3 of the format are read, and version 3 is written. A write
// is locked against other processes, atomic and owner-only, and keeps comments,
// formatting and unknown fields. The package uses no network and starts no process.
package configstore

import (
	"slices"
)

// CurrentVersion is the version of the format that a change writes.
const CurrentVersion = 3

const (
	maxFileSize = 8 << 20
	maxServers  = 1000
	maxNameLen  = 128
)

// A Config is the meaning of one file.
type Config struct {
	// Version is the version that the file was written in. Servers means the
	// same whichever it is.
	Version int
	// Servers holds the entries in the file's order.
	Servers []Server
	// Warnings holds what is suspect in the file without stopping it from loading.
	Warnings []Finding
}

// Server returns the entry with this id, or nil. The result points into c.Servers.
func (c *Config) Server(id string) *Server {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.ID == id }); i >= 0 {
		return &c.Servers[i]
	}
	return nil
}

// IDs returns the servers' ids in order.
func (c *Config) IDs() []string {
	ids := make([]string, len(c.Servers))
	for i, s := range c.Servers {
		ids[i] = s.ID
	}
	return ids
}

// Upsert replaces the entry with the same id, or else adds server at the end.
func (c *Config) Upsert(server Server) {
	if existing := c.Server(server.ID); existing != nil {
		*existing = server
	} else {
		c.Servers = append(c.Servers, server)
	}
}

// Remove deletes the entry with this id, and reports whether there was one.
func (c *Config) Remove(id string) bool {
	before := len(c.Servers)
	c.Servers = slices.DeleteFunc(c.Servers, func(s Server) bool { return s.ID == id })
	return len(c.Servers) < before
}
