// Command latlng-server runs the database: settings in, server out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"latlng/internal/config"
	"latlng/internal/server"
	"latlng/internal/version"
)

const usage = `latlng-server is an in-memory geospatial database that speaks the Redis protocol,
and delivers geofence webhooks whatever crashes.

Usage:
  latlng-server [flags]

A setting such as --webhook-timeout-ms can also be webhook_timeout_ms in the --config
file, or LATLNG_WEBHOOK_TIMEOUT_MS in the environment. A flag wins over both.
SIGHUP reloads the file and the TLS certificates.

Flags:
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "latlng-server:", err)
		os.Exit(1)
	}
}

func run() error {
	settings, err := config.Load(os.Args[1:], os.Environ())
	switch {
	case errors.Is(err, config.ErrHelp):
		fmt.Print(usage, config.FlagUsage())
		return nil
	case errors.Is(err, config.ErrVersion):
		fmt.Println("latlng-server", version.String())
		return nil
	case err != nil:
		return err
	}

	signalled, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	// One that comes during a long start is kept for afterwards.
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	s, err := server.Start(settings, os.Stderr)
	if err != nil {
		return err
	}
	// A reload may wait for the log, and must not keep the server from stopping.
	go func() {
		for range reload {
			s.Reload()
		}
	}()
	select {
	case <-signalled.Done():
	case <-s.Failed():
	}
	stopListening() // another signal now ends the process at once
	return s.Close()
}
