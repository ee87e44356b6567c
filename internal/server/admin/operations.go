package admin

import (
	"net/http"

	"latlng/internal/access"
)

func serveHealth(x *exchange) error {
	if x.handler.config.Engine.Err() != nil {
		return &failure{status: http.StatusServiceUnavailable, text: "the log has failed"}
	}
	return x.reply(http.StatusOK, map[string]bool{"ok": true})
}

func serveDescription(x *exchange) error { return x.send(http.StatusOK, "application/json", openAPI) }

func serveMetrics(x *exchange) error {
	if err := x.user.AllowAll(access.Read); err != nil {
		return err
	}
	x.handler.config.Metrics.ServeHTTP(timedWriter{x.w, x}, x.r)
	return nil
}

// A timedWriter gives another handler the deadlines of [exchange.Write].
type timedWriter struct {
	http.ResponseWriter
	x *exchange
}

func (t timedWriter) Write(p []byte) (int, error) { return t.x.Write(p) }

func serveBackup(x *exchange) error {
	if err := x.user.AllowAll(access.Admin); err != nil {
		return err
	}
	out := &download{x: x}
	err := x.handler.config.Engine.Backup(x.r.Context(), out)
	if err != nil && out.begun {
		x.handler.config.Logger.Warn("backup not completed", "error", err)
		panic(http.ErrAbortHandler) // ending the response as usual would pass it off as whole
	}
	return err
}

// A download sets its headers at its first write, so that a failure before then is an ordinary error.
type download struct {
	x     *exchange
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.x.w.Header().Set("Content-Type", "application/octet-stream")
		d.x.w.Header().Set("Content-Disposition", `attachment; filename="latlng.backup"`)
	}
	return d.x.Write(p)
}
