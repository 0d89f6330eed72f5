package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maka-mcp/maka-mcp/internal/home"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// A loadedConfig is a config with the place that it came from.
type loadedConfig struct {
	*configstore.Config
	path string
}

func (c loadedConfig) dir() string { return filepath.Dir(c.path) }

// find returns the entry with this id, or an error that suggests another.
func find(config *configstore.Config, id string) (*configstore.Server, error) {
	if server := config.Server(id); server != nil {
		return server, nil
	}
	return nil, manager.UnknownServer(id, config.IDs())
}

// namedConfig returns the file that the user named, or "". A flag wins over any variable.
func (a *app) namedConfig() string {
	if a.config != "" || a.workspace != "" {
		return a.config
	}
	return os.Getenv("MAKA_MCP_CONFIG")
}

// configPath never looks in the current folder: entering a repository must not run its commands.
func (a *app) configPath() (string, error) {
	if named := a.namedConfig(); named != "" {
		return filepath.Abs(named)
	}
	workspace := cmp.Or(a.workspace, os.Getenv("MAKA_MCP_WORKSPACE"), "default")
	if err := home.CheckName("workspace", workspace); err != nil {
		return "", err
	}
	dir, err := home.Find()
	return dir.Config(workspace), err
}

// readConfig reads the config in silence. Only the default file may be missing.
func (a *app) readConfig() (loadedConfig, error) {
	path, err := a.configPath()
	if err != nil {
		return loadedConfig{}, err
	}
	config, err := (&configstore.Store{Path: path}).Get()
	if errors.Is(err, fs.ErrNotExist) && a.namedConfig() == "" {
		config, err = configstore.Parse(nil)
	}
	return loadedConfig{config, path}, err
}

// loadConfig is readConfig that also warns of likely slips, in the given entries or else in all.
func (a *app) loadConfig(ids ...string) (loadedConfig, error) {
	config, err := a.readConfig()
	if err != nil {
		return config, err
	}
	for _, f := range config.Warnings {
		if isSlip(f) && (f.Server == "" || len(ids) == 0 || slices.Contains(ids, f.Server)) {
			a.warn(findingWarning(config.path, f))
		}
	}
	return config, nil
}

// isSlip reports whether a warning means that the file probably does not do what its author thinks.
func isSlip(f configstore.Finding) bool { return f.Code != "unknown_field" }

func findingWarning(path string, f configstore.Finding) manager.Warning {
	w := manager.Warning{Code: f.Code, Server: f.Server}
	f.Server = ""
	w.Message = strings.TrimSuffix(f.Describe(path)+"; "+f.Hint, "; ")
	return w
}

// changeConfig edits the config under its lock, creating it if need be.
func (a *app) changeConfig(ctx context.Context, change func(*configstore.Config) error) error {
	path, err := a.configPath()
	if err != nil {
		return err
	}
	if a.namedConfig() == "" {
		dir, _ := home.Find() // configPath has just found it.
		if err := dir.Prepare(); err != nil {
			return err
		}
	}
	return (&configstore.Store{Path: path}).Transform(ctx, change)
}

// changeServers is changeConfig for entries that must all exist. A slip creates nothing.
func (a *app) changeServers(ctx context.Context, ids []string, change func(*configstore.Config, *configstore.Server) error) error {
	each := func(config *configstore.Config, do func(*configstore.Config, *configstore.Server) error) error {
		for _, id := range unique(ids) {
			server, err := find(config, id)
			if err == nil {
				err = do(config, server)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	config, err := a.readConfig()
	if err == nil {
		err = each(config.Config, func(*configstore.Config, *configstore.Server) error { return nil })
	}
	if err != nil {
		return err
	}
	return a.changeConfig(ctx, func(config *configstore.Config) error { return each(config, change) })
}

func unique(words []string) []string {
	var kept []string
	for _, word := range words {
		if !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
