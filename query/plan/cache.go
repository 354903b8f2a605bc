package plan

import (
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/expr"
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
	// All lists the tables, for suggesting a name.
	All() []*schema.Table
}

// Cache plans queries and remembers the plans. It is safe for concurrent use.
type Cache struct {
	shapes *otter.Cache[string, []variant]
}

// variant is a plan that holds for its shape as long as certain literals keep their values.
type variant struct {
	statement *Statement
	fixed     []fixedLiteral
	weight    int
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

// Plan returns the stages of a query, and leaves the literals to run it with in shape.
// It checks that scope may use each table before any error can reveal the table's columns.
func (c *Cache) Plan(text string, params sql.Params, shape *sql.Shape, tables Tables, scope tenancy.Scope) (*Statement, error) {
	if _, err := scanShape(shape, text, params, scope); err != nil {
		return nil, err
	}
	variants, _ := c.shapes.GetIfPresent(vector.UnsafeString(shape.Key))
	for i := range variants {
		if v := &variants[i]; v.fits(shape.Literals, tables) {
			return v.statement, v.checkAccess(scope)
		}
	}
	v, err := compile(text, params, tables, scope)
	if err != nil {
		return nil, err
	}
	c.shapes.Set(string(shape.Key), slices.Concat([]variant{v}, variants[:min(len(variants), variantsPerShape-1)]))
	return v.statement, nil
}

func (v *variant) fits(literals []sql.Literal, tables Tables) bool {
	for _, f := range v.fixed {
		if literals[f.index].Value != f.value {
			return false
		}
	}
	for _, stage := range v.statement.Stages {
		if t := stage.Table; t != nil && tables.Table(t.Name) != t {
			return false
		}
	}
	return true
}

func (v *variant) checkAccess(scope tenancy.Scope) (err error) {
	for _, stage := range v.statement.Stages {
		if stage.Table != nil && err == nil {
			err = scope.Check(stage.Table)
		}
	}
	return err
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
	query, ok := statement.(*sql.Query)
	if !ok {
		return v, errcode.InvalidQuery.Errorf("the statement is not a query")
	}
	var shape sql.Shape
	filters, err := scanShape(&shape, text, owned, scope)
	if err != nil {
		return v, err
	}
	p := &planner{root: expr.NewBinder(text), text: text, tables: tables, scope: scope, filters: filters, literals: shape.Literals}
	if v.statement, err = p.statement(query); err != nil {
		return v, err
	}
	for i, literal := range shape.Literals {
		// The statement's literals have uses besides expressions, and the scope's have none.
		if ofScope := len(filters) > 0 && i >= filters[0].texts[0]; !p.root.IsParameter(i) && (!ofScope || !p.root.IsUnused(i)) {
			v.fixed = append(v.fixed, fixedLiteral{i, literal.Value})
		}
	}
	v.weight += 4 * bytesPerSQLByte * p.root.Work() // stars and names from WITH are short to write
	return v, nil
}
