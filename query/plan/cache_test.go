package plan_test

import (
	"fmt"
	"testing"

	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
)

type oneTable struct{ table *schema.Table }

func (o oneTable) Table(string) *schema.Table { return o.table }
func (o oneTable) All() []*schema.Table       { return nil }

func TestUsersOfOneFilterShareAPlan(t *testing.T) {
	created, err := sql.Parse("CREATE TABLE t (org INT, login VARCHAR, team INT) WITH (tenant_column = 'org')", nil)
	if err != nil {
		t.Fatal(err)
	}
	table, err := schema.NewTable(created.(*sql.CreateTable).Definition)
	if err != nil {
		t.Fatal(err)
	}
	cache, plans := plan.NewCache(), map[*plan.Statement]bool{}
	for _, column := range []string{"login", "team"} {
		for user := range 50 {
			scope := tenancy.OfClaims(tenancy.Claims{Tenants: []string{"1"}, Filters: []tenancy.Filter{{Column: column, Values: []string{fmt.Sprint(user)}}}})
			statement, err := cache.Plan("SELECT COUNT(*) FROM t", nil, new(sql.Shape), oneTable{table}, scope)
			if plans[statement] = true; err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(plans) != 2 {
		t.Errorf("two filters have %d plans", len(plans))
	}
}
