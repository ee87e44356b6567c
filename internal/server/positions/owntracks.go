package positions

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// ReadOwnTracks reads a message of OwnTracks's HTTP mode. The app also posts its waypoints, its status
// and empty bodies, and sends nothing more until each has been accepted, so those are no error.
func (b *Batch) ReadOwnTracks(query url.Values, header http.Header, body []byte) error {
	user, device := cmp.Or(query.Get("u"), header.Get("X-Limit-U")), cmp.Or(query.Get("d"), header.Get("X-Limit-D"))
	return b.eachObject(body, func(message gjson.Result) error {
		switch message.Get("_type").Str {
		case "location":
		case "":
			return b.fault("_type", errMissing)
		case "encrypted":
			return b.fault("_type", errors.New("encrypted messages cannot be read: clear the app's encryption key, and use HTTPS"))
		default:
			b.Ignored++
			return nil
		}
		at := func(name string) value { return valueAt(message, name) }
		r := report{
			id:  value{name: "id", text: cmp.Or(query.Get("id"), ownTracksID(user, device, message))},
			lat: at("lat"), lon: at("lon"), time: at("tst"),
			speed: at("vel"), speedUnit: kilometrePerHour, battery: at("batt"), batteryUnit: 1,
			accuracy: at("acc"), heading: at("cog"), altitude: at("alt"), others: map[string]value{"tid": at("tid")},
		}
		const charging, full = 2, 3
		if status := message.Get("bs").Int(); status == charging || status == full {
			r.charging.text = "true"
		}
		return b.addReport(&r)
	})
}

// ownTracksID names a phone user/device, as OwnTracks does, from the best that the request has.
func ownTracksID(user, device string, message gjson.Result) string {
	if topic := message.Get("topic").Str; topic != "" && (user == "" || device == "") {
		return strings.TrimPrefix(topic, "owntracks/")
	}
	device = cmp.Or(device, valueAt(message, "tid").text)
	if user == "" || device == "" {
		return user + device
	}
	return user + "/" + device
}
