package admin

import (
	"strconv"
	"strings"
	"testing"
)

func TestRepairingTheQueue(t *testing.T) {
	const hook, jobs = queuePath + "/hooks/h", queuePath + "/jobs"
	c, to := start(t), receive(t, 500)
	c.do(200, "GET "+queuePath).has("[pending,leased,dead_letter,oldest_pending_age_ms]", "[0,0,0,0]")
	c.command("SETHOOK h " + to.url + " RETRIES 0 NEARBY fleet DETECT enter POINT 1 2 3")
	c.do(200, "POST "+hook+"/pause?reason=moving").has("changed", "true")
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		c.command("SET fleet " + id + " POINT 1 2")
	}
	c.do(200, "GET "+queuePath).has("[pending,paused_hooks]", "[5,1]")
	c.do(200, "GET "+hook).has("[pending,paused,pause_reason]", `[5,true,"moving"]`)
	page := c.do(200, "GET "+jobs+"?hook=h&limit=2").has("jobs.#.id", `["a","b"]`)
	c.do(200, "GET "+jobs+"?cursor="+page.get("cursor").Raw).has("jobs.#.id", `["c","d","e"]`).has("cursor", "0")
	job := jobs + "/" + page.get("jobs.0.job_id").Str
	c.do(409, "POST "+job+"/redrive")

	c.do(200, "POST "+hook+"/resume").has("changed", "true")
	c.await("GET "+queuePath, "dead_letter", "5").has("last_error.status_code", "500")
	c.do(200, "GET "+queuePath+"/hooks").has("hooks.#.[hook,dead_letter]", `[["h",5]]`)
	c.do(200, "GET "+queuePath+"/endpoints").has("endpoints.#.health", `["failing"]`)
	c.do(200, "POST "+hook+"/test").has("[delivered,status_code]", "[false,500]")
	dead := c.do(200, "GET "+job).has("[status,attempts.0.reply]", `["exhausted","noted"]`)
	if !strings.Contains(dead.get("payload").Str, `"detect":"enter"`) {
		t.Errorf("the payload is %s", dead.get("payload"))
	}

	for query, member := range map[string]string{"": "", "?stauts=error": `"stauts"`, "?id=": `"id"`, "?status=dead": `"status"`, "?id=a&id=b": `"id"`} {
		c.do(400, "POST "+queuePath+"/purge"+query).has("member", member)
	}
	c.do(400, "POST "+hook+"/purge", `{"status":"exhausted"}`).has("member", `"status"`)
	c.do(200, "DELETE "+jobs+"/"+page.get("jobs.1.job_id").Str).has("count", "1")
	c.do(200, "POST "+hook+"/purge?id=c").has("count", "1")
	c.do(200, "POST "+queuePath+"/purge?status=pending").has("count", "0")

	to.status.Store(200)
	c.do(200, "POST "+job+"/redrive").has("count", "1")
	c.do(200, "POST "+hook+"/redrive?key=fleet&id=d").has("count", "1")
	c.do(200, "POST "+queuePath+"/redrive").has("count", "1")
	c.await("GET "+jobs+"?status=success", "jobs.#.id", `["a","d","e"]`)
	const newest = "GET " + jobs + "?status=success&order=newest"
	c.command("SET fleet f POINT 1 2")
	c.await(newest+"&limit=1", "jobs.#.id", `["f"]`)
	cursor := c.do(200, newest+"&limit=1").get("cursor").Raw
	c.do(200, newest+"&cursor="+cursor).has("[jobs.#,cursor]", "[3,0]")
	c.do(400, "GET "+jobs+"?order=newest").has("member", `"order"`)
	c.do(404, "GET "+jobs+"/job_1")
	c.do(404, "GET "+queuePath+"/hooks/nosuch")
}

func TestNumberPicksOneOfTheHooksOfAName(t *testing.T) {
	const hook = queuePath + "/hooks/h"
	c, to := start(t), receive(t, 500)
	for i, id := range []string{"old", "new"} {
		c.command("DELHOOK h")
		c.command("SETHOOK h " + to.url + " RETRIES 0 NEARBY fleet DETECT enter POINT 1 2 3")
		c.command("SET fleet " + id + " POINT 1 2")
		c.await("GET "+queuePath, "dead_letter", strconv.Itoa(i+1))
	}
	c.command("PAUSEHOOK h")
	deleted := "?number=" + c.do(200, "GET "+queuePath+"/hooks").get("hooks.#(deleted==true).number").Raw
	c.do(200, "POST "+hook+"/redrive"+deleted).has("count", "1")
	c.do(200, "GET "+queuePath+"/jobs?status=exhausted").has("jobs.#.id", `["new"]`)
	c.do(200, "POST "+hook+"/resume"+deleted)
	c.do(200, "GET "+queuePath+"/hooks").has("hooks.#.[deleted,paused]", "[[false,true],[true,false]]")
	c.do(404, "POST "+hook+"/purge?number=999999")
}
