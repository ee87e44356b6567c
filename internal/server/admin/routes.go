package admin

import (
	_ "embed" // for the description of the API
	"slices"

	"latlng/internal/access"
	"latlng/internal/storage/record"
)

//go:embed openapi.json
var openAPI []byte

// A route is a row of the table of routes.
type route struct {
	method, path string
	role         access.Role
	serve        func(*exchange) error
	query        []string // the parameters that it takes; others are refused
}

const queuePath = "/admin/webhook-queue"

// kindPaths has the path of each kind of definition, which also names the array in its listing.
var kindPaths = [...]string{record.Webhook: "hooks", record.Channel: "channels", record.Subscription: "subscriptions"}

func routes() []route {
	jobFilter := []string{"status", "key", "id"}
	hookFilter := slices.Concat(jobFilter, []string{"number"})
	all := []route{
		{"GET", "/healthz", access.Anyone, serveHealth, nil},
		{"GET", "/readyz", access.Anyone, serveReadyForWrites, nil},
		{"GET", "/readyz/reads", access.Anyone, serveReadyForReads, nil},
		{"GET", "/openapi.json", access.Anyone, serveDescription, nil},
		{"GET", "/status", access.Read, serveStatus, nil},
		{"GET", "/metrics", access.Read, serveMetrics, nil},
		{"GET", "/admin/backup", access.Admin, serveBackup, nil},

		{"GET", "/events", access.Read, listEventTypes, nil},
		{"GET", "/channels/{name}/events", access.Read, streamChannel, nil},

		{"GET", queuePath, access.Admin, getQueue, nil},
		{"GET", queuePath + "/endpoints", access.Read, listEndpoints, nil},
		{"GET", queuePath + "/hooks", access.Read, listHookQueues, nil},
		{"GET", queuePath + "/hooks/{name}", access.Read, getHookQueue, nil},
		{"POST", queuePath + "/hooks/{name}/redrive", access.Write, redrive, hookFilter},
		{"POST", queuePath + "/hooks/{name}/purge", access.Write, purge, hookFilter},
		{"POST", queuePath + "/hooks/{name}/pause", access.Write, pauseHook, []string{"reason"}},
		{"POST", queuePath + "/hooks/{name}/resume", access.Write, resumeHook, []string{"number"}},
		{"POST", queuePath + "/hooks/{name}/test", access.Write, testHook, nil},
		{"POST", queuePath + "/redrive", access.Write, redrive, jobFilter},
		{"POST", queuePath + "/purge", access.Write, purge, jobFilter},
		{"GET", queuePath + "/jobs", access.Read, listJobs, slices.Concat(jobFilter, []string{"hook", "order", "cursor", "limit"})},
		{"GET", queuePath + "/jobs/{job}", access.Read, getJob, nil},
		{"DELETE", queuePath + "/jobs/{job}", access.Write, purge, nil},
		{"POST", queuePath + "/jobs/{job}/redrive", access.Write, redrive, nil},

		{"GET", "/streams/{name}", access.Read, getStream, []string{"account"}},
		{"POST", groupPath + "/read", access.Write, readStream, []string{"account", "consumer", "count", "wait_ms"}},
		{"POST", groupPath + "/ack", access.Write, ackStream, []string{"account"}},
		{"DELETE", groupPath, access.Write, destroyGroup, []string{"account"}},

		{"GET", "/collections", access.Read, listCollections, []string{"match", "include"}},
		{"GET", "/collections/{key}/objects", access.Read, listObjects, []string{"bbox", "match", "where", "sparse", "cursor", "limit"}},
		{"GET", "/collections/{key}/objects/{id}", access.Read, getObject, nil},
		{"GET", "/collections/{key}/objects/{id}/visits", access.Read, listVisits, nil},
		{"GET", "/collections/{key}/objects/{id}/track", access.Read, getTrack, []string{"from", "to", "cursor", "limit", "max_points"}},
		{"DELETE", "/collections/{key}/objects/{id}/track", access.Write, forgetTrack, nil},
		{"GET", "/collections/{key}/history", access.Read, getHistory, nil},
		{"PUT", "/collections/{key}/history", access.Write, putHistory, nil},
		{"DELETE", "/collections/{key}/history", access.Write, deleteHistory, nil},
		{"POST", "/collections/{key}/objects", access.Report, postObjects, storeParameters},
		{"PUT", "/collections/{key}/objects/{id}", access.Report, putObject, storeParameters},
		{"DELETE", "/collections/{key}/objects/{id}", access.Write, deleteObject, nil},
		{"GET", "/collections/{key}/osmand", access.Report, takeOsmAnd, osmAndParameters},
		{"POST", "/collections/{key}/osmand", access.Report, takeOsmAnd, osmAndParameters},
		{"POST", "/collections/{key}/owntracks", access.Report, takeOwnTracks, ownTracksParameters},
		{"POST", "/collections/{key}/replay", access.Read, replay, nil},
		{"POST", "/collections/{key}/search", access.Read, searchObjects, nil},
		{"GET", "/collections/{key}/map/objects", access.Read, surveyObjects, surveyParameters},
		{"GET", "/collections/{key}/map/fences", access.Read, surveyFences, surveyParameters},
		{"GET", "/collections/{key}/map/fences/{name}", access.Read, findFences, nil},
		{"GET", "/collections/{key}/events", access.Read, streamCollection, []string{"detect"}},
	}
	for k, name := range kindPaths {
		kind, path := definitions(k), "/"+name
		var getQuery, deleteQuery []string
		if record.HookKind(k) != record.Subscription {
			getQuery, deleteQuery = []string{"revision", "omit"}, []string{"revision"}
		}
		all = append(all,
			route{"GET", path, access.Read, kind.list, []string{"match", "collection", "account"}},
			route{"POST", path, access.Write, kind.create, nil},
			route{"GET", path + "/{name}", access.Read, kind.get, getQuery},
			route{"PUT", path + "/{name}", access.Write, kind.put, nil},
			route{"DELETE", path + "/{name}", access.Write, kind.delete, deleteQuery},
		)
		if record.HookKind(k) != record.Channel {
			all = append(all, route{"PATCH", path + "/{name}", access.Write, kind.patch, nil})
		}
		if record.HookKind(k) != record.Subscription {
			all = append(all,
				route{"GET", path + "/{name}/occupants", access.Read, kind.listOccupants, []string{"zone", "cursor", "limit"}},
				route{"GET", path + "/{name}/zones", access.Read, kind.listZones, nil},
				route{"GET", path + "/{name}/zones/{zone}", access.Read, kind.getZone, nil},
				route{"PUT", path + "/{name}/zones/{zone}", access.Write, kind.putZone, nil},
				route{"DELETE", path + "/{name}/zones/{zone}", access.Write, kind.deleteZone, deleteQuery},
			)
		}
	}
	return all
}
