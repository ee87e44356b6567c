package server

import (
	"path/filepath"

	"latlng/internal/config"
)

// Reload reads the settings' files and the certificates again, and logs what came of it.
// If any of them is at fault, nothing changes.
func (s *Server) Reload() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	var found *certificates
	result, err := s.settings.Reload(func(c *config.Config) (err error) {
		found, err = readCertificates(c)
		return err
	})
	if s.meters.NoteReload(err == nil); err != nil {
		s.logger.Error("the reload failed, and nothing has changed", "error", err)
		return
	}
	s.certificates.Store(found)
	s.warnOfOverrides()
	if len(result.NeedRestart) > 0 {
		s.logger.Warn("some settings change only at a restart", "names", result.NeedRestart)
	}
	s.logger.Info("reloaded", "changed", result.Applied, "saved_or_set", s.settings.Changed())
}

func (s *Server) savedFile() string { return filepath.Join(s.settings.Current().Dir, config.SavedFile) }

func (s *Server) warnOfOverrides() {
	for _, name := range s.settings.Overridden() {
		s.logger.Warn("a saved setting overrides the configuration file; to undo that, delete its line and reload", "name", name, "file", s.savedFile())
	}
}
