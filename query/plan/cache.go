package plan

import (
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

const (
	cacheBytes       = 64 << 20
	variantsPerShape = 16
	// A plan and its syntax tree take roughly this many bytes per byte of SQL.
	bytesPerSQLByte = 64
)

// Tables finds a table by name, in any case, and returns nil if there is none. It returns the
// same pointer for as long as the table's definition stands.
type Tables interface {
	Table(name string) *schema.Table
}

// Cache plans queries and remembers the plans. It is safe for concurrent use.
type Cache struct {
	shapes *otter.Cache[string, []variant]
}

// variant is a plan that holds for its shape as long as certain literals keep their values.
type variant struct {
	plan   *Plan
	fixed  []fixedLiteral
	weight int
}

type fixedLiteral struct {
	index int
	value vector.Value
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{otter.Must(&otter.Options[string, []variant]{
		MaximumWeight: cacheBytes,
		Weigher: func(_ string, variants []variant) (weight uint32) {
			for _, v := range variants {
				weight += uint32(min(v.weight, 2*cacheBytes))
			}
			return weight
		},
	})}
}

// Plan returns the plan of a SELECT, and leaves the literals to run it with in shape.
// It checks that scope may use the table before any error can reveal the table's columns.
func (c *Cache) Plan(text string, params sql.Params, shape *sql.Shape, tables Tables, scope tenancy.Scope) (*Plan, error) {
	if err := shape.Scan(text, params); err != nil {
		return nil, err
	}
	variants, _ := c.shapes.GetIfPresent(vector.UnsafeString(shape.Key))
	for i := range variants {
		if v := &variants[i]; v.fits(shape.Literals, tables) {
			if v.plan.Table == nil {
				return v.plan, nil
			}
			_, err := scope.Access(v.plan.Table)
			return v.plan, err
		}
	}
	v, err := compile(text, params, tables, scope)
	if err != nil {
		return nil, err
	}
	c.shapes.Set(string(shape.Key), slices.Concat([]variant{v}, variants[:min(len(variants), variantsPerShape-1)]))
	return v.plan, nil
}

func (v *variant) fits(literals []sql.Literal, tables Tables) bool {
	for _, f := range v.fixed {
		if literals[f.index].Value != f.value {
			return false
		}
	}
	t := v.plan.Table
	return t == nil || tables.Table(t.Name) == t
}

func compile(text string, params sql.Params, tables Tables, scope tenancy.Scope) (variant, error) {
	// The plan outlives the request's buffers.
	text, owned := strings.Clone(text), make(sql.Params, len(params))
	v := variant{weight: bytesPerSQLByte * len(text)}
	for name, literal := range params {
		literal.Value.Str = strings.Clone(literal.Value.Str)
		owned[name], v.weight = literal, v.weight+len(literal.Value.Str)
	}
	statement, err := sql.Parse(text, owned)
	if err != nil {
		return v, err
	}
	query, ok := statement.(*sql.Select)
	if !ok {
		return v, errcode.InvalidQuery.Errorf("the statement is not a query")
	}
	var table *schema.Table
	if from := query.From; from != nil {
		if table = tables.Table(from.Name); table == nil {
			return v, sql.ErrorAt(errcode.UnknownTable, text, from.Pos, "there is no table %s", errcode.Quote(from.Name))
		}
		if _, err := scope.Access(table); err != nil {
			return v, err
		}
	}
	b, err := bind(text, query, table)
	if err != nil {
		return v, err
	}
	var shape sql.Shape
	if err := shape.Scan(text, owned); err != nil {
		return v, err
	}
	for i, literal := range shape.Literals {
		if !b.IsParameter(i) {
			v.fixed = append(v.fixed, fixedLiteral{i, literal.Value})
		}
	}
	v.plan = b.plan
	v.weight += bytesPerSQLByte * 4 * len(b.plan.Outputs) // SELECT * is short to write
	return v, nil
}
