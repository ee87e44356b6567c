package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"latlng/internal/cli/inspector"
	"latlng/internal/cli/terminal"
)

const envSecret = "LATLNGCLI_SECRET"

type listenOptions struct {
	port, status      int
	secret            string
	certFile, keyFile string
	asJSON            bool
}

func newListenCommand() *cobra.Command {
	var o listenOptions
	cmd := &cobra.Command{
		Use:   "listen",
		Short: "Print the webhooks that come to a local port, and check their signatures",
		Long: "Receive webhooks on loopback, at any path, and print each event on a line, also those of a batch. With a\n" +
			"secret, a request whose signature the Standard Webhooks library does not accept is answered with 401.",
		Example: "  latlng listen\n" +
			"  " + envSecret + "=whsec_... latlng listen --json\n" +
			"  latlng listen --status 503      # see how latlng retries",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			return o.listen(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&o.port, "port", 9853, "the port; 0 picks a free one")
	flags.IntVar(&o.status, "status", http.StatusOK, "answer with this HTTP status")
	flags.StringVar(&o.secret, "secret", "", "check signatures with this `whsec_...` (default $"+envSecret+")")
	flags.BoolVar(&o.asJSON, "json", false, "print each request as a line of JSON")
	flags.StringVar(&o.certFile, "tls-cert", "", "serve https with the certificate in this PEM `file`")
	flags.StringVar(&o.keyFile, "tls-key", "", "the PEM `file` with the key of --tls-cert")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (o *listenOptions) listen(ctx context.Context, out, log io.Writer) error {
	handler, err := o.handler(out)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", o.port))
	if err != nil {
		return fmt.Errorf("%w (choose another with --port)", err)
	}
	defer listener.Close()
	scheme := "http"
	if o.certFile != "" {
		pair, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		scheme, listener = "https", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})
	}
	fmt.Fprintf(log, "Listening at %s://%s/\n", scheme, listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: connectTimeout}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (o *listenOptions) handler(out io.Writer) (_ http.Handler, err error) {
	if o.status < 200 || o.status > 599 {
		return nil, errors.New("--status is from 200 to 599")
	}
	in := &inspector.Inspector{
		Answer: func(inspector.Delivery) int { return o.status },
		Report: func(d inspector.Delivery) { o.print(out, d) },
	}
	if secret := cmp.Or(o.secret, os.Getenv(envSecret)); secret != "" {
		if in.Verifier, err = standardwebhooks.NewWebhook(secret); err != nil {
			return nil, fmt.Errorf("a secret is whsec_ and then base64: %w", err)
		}
	}
	return in, nil
}

func (o *listenOptions) print(out io.Writer, d inspector.Delivery) {
	if o.asJSON {
		line, _ := json.Marshal(d) // text, a number and the present time always encode
		fmt.Fprintln(out, terminal.Line(line))
		return
	}
	signature := "signature " + string(d.Signature)
	if d.Signature == inspector.Unsigned {
		signature = string(d.Signature)
	}
	heading := fmt.Sprintf("%s  POST %s  %d  %s  %s", d.Time.Format(time.TimeOnly), d.Path, d.Status, signature, d.Fault)
	heading, events := strings.TrimSpace(heading), d.Events()
	if d.Batched() {
		heading += "  batch of " + counted(len(events), "event")
	}
	fmt.Fprintln(out, terminal.Text(heading))
	for _, event := range events {
		fmt.Fprintln(out, terminal.Line([]byte(event)))
	}
}
