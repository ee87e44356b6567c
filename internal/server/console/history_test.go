package console_test

import (
	"net/http"
	"time"

	"github.com/go-rod/rod/lib/input"
)

func tracksAndVisits(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	b.do("HISTORY fleet 1d")
	start := time.Now().Add(-3 * time.Hour)
	for i, lng := range []string{"3.99", "4", "4.01"} {
		b.do("SET fleet van AT", start.Add(time.Duration(i)*10*time.Minute).Format(time.RFC3339), "POINT 52", lng)
	}
	b.do("SETCHAN yard", yard)
	b.open("")
	b.sees("#objects-count", "1 object in view")
	b.find("van")
	b.sees("#details", "Device time")
	b.sees("#details", "(2 h ago)")
	b.sees("#past", "No fixes in this period")
	b.MustElement("#period").MustSelect("Last 6 hours")
	b.sees("#past", "3 fixes, 1,369 m")
	b.sees("#track-fix", "52.00000, 4.01000")
	b.MustElement("#track-slider").MustFocus()
	b.press(input.Home)
	b.sees("#track-fix", "52.00000, 3.99000")

	b.do("DEL fleet van")
	b.find("yard")
	b.sees(".visits", "van 10 min")
	b.click(".visits button")
	b.sees("#details", "no longer in the collection")
	b.sees("#track-fix", "52.00000, 4.00000")
}

// longVisit is of a van that came before the last hour, and has since gone far away.
func longVisit(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	b.do("HISTORY fleet 1d")
	came := time.Now().Add(-2 * time.Hour)
	b.do("SET fleet van AT", came.Format(time.RFC3339), "POINT 52 4")
	b.do("SET fleet van AT", came.Add(119*time.Minute).Format(time.RFC3339), "POINT 40 20")
	b.do("SETCHAN yard NEARBY fleet MATCH v* POINT 52 4 100")
	b.open("")
	b.sees("#objects-count", "1 object in view")
	b.find("yard")
	b.sees(".visits", "van 1 h 59 min, from before this period")
	b.sees("#past", "Only visits that meet the rules above")
	b.click(".visits button")
	b.sees("#track-fix", "40.00000, 20.00000")
	b.sees("#position", ", 4.000")
}

func zonesFromCollection(b *tab) {
	b.tolerateStatus(http.StatusNotFound)
	b.do("HISTORY fleet 1d")
	b.do("SET sites shop FIELD radius 300 POINT 52 4")
	b.do("SET sites mill FIELD radius 300 POINT 53 4")
	b.do("SET fleet miller POINT 53 4")
	b.do("SETCHAN arrivals INTERSECTS fleet SILENT 0.1 BUFFER radius ZONES FROM sites")
	b.open("#map/fleet")
	b.sees("#feed-state", "Live")
	b.sees("#objects-count", "1 object in view")
	b.do("SET fleet van POINT 52.001 4")
	b.sees("#feed li", "silentvan")
	b.do("SET fleet van POINT 52.001 4")
	b.sees("#feed li", "backvan")

	b.find("shop")
	b.sees("#details", "Zones fromsites")
	b.sees("#details", "Radius300 m, with its buffer")
	b.sees("#details", "radius300")
	b.sees(".visits li:only-child", "van")
	b.seesNo("#details [data-action^=Delete]")
}
