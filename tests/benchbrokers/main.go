// Command benchbrokers runs a fake Kafka and a NATS server on loopback, for the drain workloads of
// latlng bench. Both keep their messages in memory. It prints the flags that name them, and runs until
// it is interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(8, "bench"))
	if err != nil {
		return err
	}
	defer kafka.Close()

	dir, err := os.MkdirTemp("", "benchbrokers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return err
	}
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		return errors.New("NATS did not start")
	}
	if err := addStream(ctx, broker.ClientURL()); err != nil {
		return err
	}
	fmt.Printf("--kafka kafka://%s/bench --nats %s/bench?jetstream=true\n", kafka.ListenAddrs()[0], broker.ClientURL())
	<-ctx.Done()
	return nil
}

func addStream(ctx context.Context, url string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "bench", Storage: jetstream.MemoryStorage, MaxMsgs: 200_000})
	}
	return err
}
