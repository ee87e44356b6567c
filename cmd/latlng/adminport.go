package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"latlng/internal/cli/adminclient"
)

const (
	envAdminAddr = "LATLNGCLI_ADMIN_ADDR"
	envToken     = "LATLNGCLI_TOKEN"

	defaultPort      = "9851"
	defaultAdminPort = "9852"
)

// adminPort holds the flags that say how to reach a server's HTTP port.
type adminPort struct {
	*connection
	adminAddr, token string
}

func addAdminFlags(cmd *cobra.Command) *adminPort {
	a := &adminPort{connection: addConnectionFlags(cmd)}
	flags := cmd.PersistentFlags()
	flags.StringVar(&a.adminAddr, "admin-addr", "", "the `host:port` of the server's HTTP port (default $"+envAdminAddr+
		", else port "+defaultAdminPort+" of the host in --addr)")
	flags.StringVar(&a.token, "token", "", "sign in with the server's admin_token, this `secret` (default $"+envToken+")")
	return a
}

// adminAddress guesses only for a server on the usual port: beside any other, the usual HTTP
// port may be a different server's. For the same reason, any flag wins over the environment.
func (a *adminPort) adminAddress() (string, error) {
	if a.adminAddr != "" {
		return a.adminAddr, nil
	}
	if addr := os.Getenv(envAdminAddr); addr != "" && a.addr == "" {
		return addr, nil
	}
	host, port, _ := net.SplitHostPort(a.address())
	if port != defaultPort {
		return "", fmt.Errorf("this command uses the HTTP port of the server at %s: name it with --admin-addr", a.address())
	}
	return net.JoinHostPort(host, defaultAdminPort), nil
}

// open makes a request, and adds to a failure the flag that might fix it.
func (a *adminPort) open(ctx context.Context, r adminclient.Request) (io.ReadCloser, error) {
	addr, addrErr := a.adminAddress()
	config, tlsErr := a.tlsConfig()
	if err := cmp.Or(addrErr, tlsErr); err != nil {
		return nil, err
	}
	client := adminclient.Client{Addr: addr, TLS: config}
	client.User, client.Password = a.credentials()
	if token := cmp.Or(a.token, os.Getenv(envToken)); token != "" && client.User == "" && a.password == "" {
		client.Password = token
	}
	body, err := client.Open(ctx, r)
	switch refusal, refused := errors.AsType[*adminclient.Refusal](err); {
	case err != nil && !refused:
		return nil, fmt.Errorf("connect to %s: %w (check --admin-addr and the --tls flags)", addr, err)
	case refused && refusal.Status == http.StatusUnauthorized:
		return nil, fmt.Errorf("%w (set %s or %s, or give --password or --token)", printable(err), envPassword, envToken)
	}
	return body, printable(err)
}
