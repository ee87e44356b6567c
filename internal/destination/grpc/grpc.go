// Package grpc calls Tile38's hook service, once for each event:
//
//	package hservice;
//	service HookService { rpc Send (MessageRequest) returns (MessageReply); }
//	message MessageRequest { string value = 1; }
//	message MessageReply { bool ok = 1; }
package grpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"latlng/internal/destination"
)

const (
	method   = "/hservice.HookService/Send"
	maxReply = 64 << 10
)

type broker struct {
	address string
	tls     *destination.TLS
}

// Parse reads grpc[s]://host[:port].
func Parse(u *destination.URL) destination.Broker {
	port := "80"
	if u.Scheme == "grpcs" {
		port = "443"
	}
	if u.User != nil {
		u.Refuse("gRPC has no login in the URL: give HEADER authorization instead")
	}
	return &broker{u.Address(port), u.TLS(u.Scheme == "grpcs", "cert", "key")}
}

func (b *broker) Address() string { return b.address }

// Limits is one call for each request, so that a service gets no more at once than a webhook would.
func (b *broker) Limits() destination.Limits { return destination.Limits{Messages: 1, Bytes: 1 << 20} }

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	security := insecure.NewCredentials()
	if b.tls != nil {
		config, err := link.TLSConfig(b.tls, b.address)
		if err != nil {
			return nil, err
		}
		config.ServerName = "" // the client takes it from the authority
		security = credentials.NewTLS(config)
	}
	client, err := grpc.NewClient("passthrough:///receiver", grpc.WithAuthority(b.address), grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			socket, err := link.Dial(ctx, "tcp", b.address)
			if err != nil {
				link.Fail(err) // the client keeps only an error's text
			}
			return socket, err
		}),
		grpc.WithUserAgent("latlng"), grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(),
		grpc.WithMaxHeaderListSize(maxReply), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))
	return conn{link, client}, err
}

type conn struct {
	link   *destination.Link
	client *grpc.ClientConn
}

func (c conn) Close() { c.client.Close() }

func (c conn) Send(f *destination.Flight) {
	headers := metadata.MD{}
	for name, value := range f.Headers(0) {
		headers.Append(strings.ToLower(name), value)
	}
	// On the wire, these two are the service's request and reply.
	request, reply := wrapperspb.Bytes(f.Messages[0].Body), new(wrapperspb.BoolValue)
	var reached peer.Peer
	err := c.client.Invoke(metadata.NewOutgoingContext(c.link.Context(), headers), method, request, reply, grpc.Peer(&reached))
	switch s := status.Convert(err); {
	case err == nil && reply.GetValue():
		f.Settle(0, destination.Result{})
	case err == nil:
		f.Settle(0, destination.Failure(destination.Rejected, errors.New("the service answered ok: false")))
	case s.Code() == codes.Unavailable && reached.Addr == nil:
		// It could not connect, and would fail every call until its own backoff, of up to two minutes, was over.
		c.link.Break(destination.Failure(destination.Unreachable, errors.New(s.Message())))
	case c.link.Context().Err() == nil:
		f.Settle(0, destination.Failure(faultOf(s.Code()), fmt.Errorf("gRPC %v: %s", s.Code(), s.Message())))
	}
}

// faultOf follows the HTTP status that each code is known by. The exception is ResourceExhausted,
// which is also the answer to a message that is too large, and so must spend retries.
func faultOf(code codes.Code) destination.Fault {
	switch code {
	case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied, codes.Unauthenticated,
		codes.FailedPrecondition, codes.Aborted, codes.OutOfRange:
		return destination.Rejected
	}
	return destination.Unavailable
}
