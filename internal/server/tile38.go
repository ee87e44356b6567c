package server

import (
	"log/slog"
	"os"
	"path/filepath"
)

// tile38Files are what Tile38 keeps in its data directory, each with what its owner must do.
var tile38Files = []struct{ name, advice string }{
	{"appendonly.aof", "Tile38's data is NOT loaded: load it once with `redis-cli -p PORT --pipe < FILE`, then move the file away"},
	{"config", "Tile38's settings, any password included, are NOT read: give them as flags or in --config, then move the file away"},
}

// reportTile38Files tells someone who changed only the binary why their data is missing.
// It logs errors, because those are all that -q shows.
func reportTile38Files(dir string, logger *slog.Logger) {
	for _, file := range tile38Files {
		path := filepath.Join(dir, file.name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			logger.Error(file.advice, "file", path, "see", "docs/tile38.md")
		}
	}
}
