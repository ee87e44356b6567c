package brokers

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"latlng/internal/destination"
)

// An inbox is what a service in this process has received. It has no topics: to open one empties it,
// unless that one is open already.
type inbox struct {
	addr string
	stop func()

	mu    sync.Mutex
	topic string
	all   []delivery
}

func (b *inbox) add(d delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.all = append(b.all, d)
}

func (b *inbox) open(_ testing.TB, topic string) func() []delivery {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topic != topic {
		b.topic, b.all = topic, nil
	}
	return func() []delivery {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.all
	}
}

func (b *inbox) kill() { b.stop() }

type receiver struct{ inbox }

func newReceiver(_ testing.TB, g *gate) service { return &receiver{inbox{addr: g.target}} }

func (s *receiver) start(tb testing.TB) {
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			s.add(delivery{string(body), r.Header.Get})
		}
	})}
	s.stop = func() { server.Close() }
	go server.Serve(must(net.Listen("tcp", s.addr))(tb)) //nolint:errcheck // it ends with the kill
}

// hookService describes the messages as protoc would.
const hookService = `name: "hservice.proto" package: "hservice" syntax: "proto3"
	message_type { name: "MessageRequest" field { name: "value" number: 1 type: TYPE_STRING } }
	message_type { name: "MessageReply" field { name: "ok" number: 1 type: TYPE_BOOL } }`

type grpcService struct{ inbox }

func newGRPC(_ testing.TB, g *gate) service { return &grpcService{inbox{addr: g.target}} }

func (s *grpcService) start(tb testing.TB) {
	var file descriptorpb.FileDescriptorProto
	check(tb, prototext.Unmarshal([]byte(hookService), &file))
	types := must(protodesc.NewFile(&file, nil))(tb).Messages()
	send := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		request, reply := dynamicpb.NewMessage(types.Get(0)), dynamicpb.NewMessage(types.Get(1))
		if err := decode(request); err != nil {
			return nil, err
		}
		body := request.Get(types.Get(0).Fields().Get(0)).String()
		switch gjson.Get(body, "id").Str {
		case "declined":
			return reply, nil
		case "invalid":
			return nil, status.Error(codes.InvalidArgument, "no such van")
		case "broken":
			return nil, status.Error(codes.Internal, "out of order")
		}
		headers, _ := metadata.FromIncomingContext(ctx)
		s.add(delivery{body, func(name string) string { return strings.Join(headers.Get(name), ",") }})
		reply.Set(types.Get(1).Fields().Get(0), protoreflect.ValueOfBool(true))
		return reply, nil
	}
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "hservice.HookService", Methods: []grpc.MethodDesc{{MethodName: "Send", Handler: send}}}, nil)
	s.stop = server.Stop
	go server.Serve(must(net.Listen("tcp", s.addr))(tb)) //nolint:errcheck // it ends with the kill
}

func (s *grpcService) testOwn(t *testing.T, r *rig) {
	sender := dial(t, r.urlOf(""))
	sender.fail(message("declined", 0), destination.Rejected, "ok: false")
	sender.fail(message("invalid", 0), destination.Rejected, "gRPC InvalidArgument: no such van")
	sender.fail(message("broken", 0), destination.Unavailable, "gRPC Internal: out of order")
}
