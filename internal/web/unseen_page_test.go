//go:build browser

package web_test

func unseenContainersAreShown(b *browser) {
	c := cluster(b.t, `{"type":"config","config":{"missing_timeout":"1s"}}`,
		`{"type":"heartbeat","node":"deaf","capacity":{"vcores":2}}
{"type":"request","app":"missed","id":"r","user":"ana","count":3,"resources":{"vcores":1}}`, "")
	b.open(b.host(c) + "#app?name=missed")
	b.awaitText("#alert", "Unseen containers: 2.")
	b.awaitText("main", "Look at deaf", "2 of the containers in its way")
	b.click("deaf")
	b.awaitText(`[data-key="missed/r/0.0"] .badge`, "unseen")
	b.eval(`location.hash = "nodes"`)
	b.awaitText(`[data-key="deaf"] .fault`, "2")
}
