package tests

import (
	"fmt"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"latlng/tests/harness"
)

func TestGeoMethodsOfGoClients(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), harness.Start(t)
	for _, protocol := range []int{2, 3} {
		client := goredis.NewClient(&goredis.Options{Addr: server.Addr, Protocol: protocol})
		defer client.Close()
		expect(t, fmt.Sprint(2*(3-protocol)))(client.GeoAdd(ctx, "sicily",
			&goredis.GeoLocation{Name: "Palermo", Longitude: 13.5, Latitude: 38},
			&goredis.GeoLocation{Name: "Catania", Longitude: 15, Latitude: 37.5}).Result())
		positions, err := client.GeoPos(ctx, "sicily", "Palermo", "Enna").Result()
		expect(t, "&{13.5 38} <nil>")(fmt.Sprint(positions[0], positions[1]), err)
		expect(t, "0")(client.GeoDist(ctx, "sicily", "Palermo", "Palermo", "km").Result())
		expect(t, "[{Catania 15 37.5 55.6132 0}]")(client.GeoSearchLocation(ctx, "sicily", &goredis.GeoSearchLocationQuery{
			GeoSearchQuery: goredis.GeoSearchQuery{Longitude: 15, Latitude: 37, BoxWidth: 400, BoxHeight: 400, Count: 1},
			WithCoord:      true, WithDist: true,
		}).Result())
		expect(t, "[Catania]")(client.GeoSearch(ctx, "sicily", &goredis.GeoSearchQuery{Longitude: 15, Latitude: 37, Radius: 100}).Result())
		expect(t, "2")(client.ZCard(ctx, "sicily").Result())
	}

	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	search := client.B().Geosearch().Key("sicily").Fromlonlat(15, 37).Byradius(100).Km().Withcoord().Withdist().Build()
	expect(t, "[{Catania 15 37.5 55.6132 0}]")(client.Do(ctx, search).AsGeosearch())
	radius := client.B().GeoradiusRo().Key("sicily").Longitude(15).Latitude(37).Radius(100).Km().Withdist().Build()
	expect(t, "[{Catania 0 0 55.6132 0}]")(client.Do(ctx, radius).AsGeosearch())

	conn, err := redigo.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	positions, err := redigo.Positions(conn.Do("GEOPOS", "sicily", "Palermo", "Enna"))
	expect(t, "&[13.5 38] <nil>")(fmt.Sprint(positions[0], positions[1]), err)
}

func TestGeoAddRaisesWebhooksAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	c := server.Dial()
	c.Want(1, words("SETHOOK yard "+receiver.URL+" WITHIN fleet FENCE DETECT enter,exit BOUNDS 40 10 50 20")...)
	c.Want(3, words("GEOADD fleet 15 45 inside 45 15 outside 0 0 gone")...)
	event := receiver.Next()
	expect(t, "enter inside")(event.Get("detect").Str+" "+event.Get("id").Str, nil)
	c.Want(1, "ZREM", "fleet", "gone", "nobody")
	server.Kill()
	server.Start()
	server.Dial().Want([]any{[]string{"15", "45"}, []string{"45", "15"}, nil}, words("GEOPOS fleet inside outside gone")...)
}
