package admin

import "testing"

func TestVisitsAndTheDevicesTime(t *testing.T) {
	c := start(t)
	c.do(201, "PUT /channels/c", `{"collection":"fleet","geofence":{"detect":["silent","back"],"silent_s":3600,"area":{"bbox":[0,0,2,2]}}}`).
		has("geofence.silent_s", "3600").has("geofence.detect", `["silent","back"]`)
	c.do(400, "PUT /channels/d", `{"collection":"fleet","geofence":{"silent_s":-1,"area":{"bbox":[0,0,2,2]}}}`).has("member", `"geofence.silent_s"`)
	c.command("SET fleet in AT 1700000000.5 POINT 1 1")
	c.command("SET fleet out POINT 5 5")
	c.do(200, "GET /collections/fleet/objects/in/visits").has("visits.#.[hook,kind,at]", `[["c","channel","2023-11-14T22:13:20.5Z"]]`)
	c.do(200, "GET /collections/fleet/objects/out/visits").has("visits", "[]")
	c.do(404, "GET /collections/fleet/objects/nobody/visits")
	c.do(200, "GET /collections/fleet/objects").has("features.#.[id,at]", `[["in","2023-11-14T22:13:20.5Z"],["out"]]`)
}
