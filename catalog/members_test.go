package catalog_test

import (
	"context"
	"testing"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/internal/testbed"
)

func TestADeposedLeaderChangesNothing(t *testing.T) {
	s, _ := testbed.Storage(t)
	elect := func() (leader *catalog.Leader, depose func()) {
		ctx, depose := context.WithCancel(t.Context())
		elected := make(chan *catalog.Leader)
		go s.Catalog.Campaign(ctx, func(term context.Context, leader *catalog.Leader) {
			elected <- leader
			<-term.Done()
		})
		return <-elected, depose
	}
	place := func(leader *catalog.Leader, server string) string {
		testbed.Must(t, leader.Place(t.Context(), s.Catalog.State().Named("t"), catalog.Placement{{{Server: server}}}))
		return s.Catalog.State().Named("t").Placement[0][0].Server
	}
	old, depose := elect()
	if got := place(old, "a"); got != "a" {
		t.Errorf("the leader's placement is %s", got)
	}
	depose()
	successor, _ := elect()
	if late, own := place(old, "b"), place(successor, "c"); late != "a" || own != "c" {
		t.Errorf("after the old leader the placement is %s, and after the new one %s", late, own)
	}
}
