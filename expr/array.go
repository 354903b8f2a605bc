package expr

import (
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

var arrayFunctions = []function{
	special("array list_value", "[a]…", "Also `[a, b]` or `ARRAY[a, b]`", bindArray),
	special("array_length cardinality", "a", "", bindArrayLength),
	special("element_at", "a, n", "Counts from 1, or from the end if n is negative; NULL if there is none. Also `a[n]`", bindElementAt),
	special("array_contains list_contains has", "a, x", "Unlike `a = x`, it is false rather than NULL if a has NULLs and not x", bindArrayContains),
	special("array_to_string", "a, separator", "Skips NULLs", bindArrayToString),
}

func requireArray(e *Expr) error {
	if !e.Type.IsArray() {
		return errcode.TypeMismatch.Errorf("expected an array, found a %s", e.Type)
	}
	return nil
}

func bindArray(b *Binder, args []*Expr) (*Expr, error) {
	t, err := b.Unify(args)
	if err != nil {
		return nil, err
	} else if t.IsArray() || t == schema.Interval {
		return nil, errcode.Unsupported.Errorf("an array cannot hold a %s", t)
	}
	return b.apply("array", t.Array(), withNulls(mapRow(func(c *cell, args []*vector.Vector) string {
		array := c.buf[:0]
		for i := 0; i < len(args) && c.fits(int64(len(array))); i++ {
			array = vector.AppendElement(array, args[i].Kind, args[i].Value(c.row))
		}
		return c.text(array)
	})), args...), nil
}

func countElements(array string, kind vector.Kind) (n int64) {
	for ; array != ""; n++ {
		_, array = vector.CutElement(array, kind)
	}
	return n
}

func bindArrayLength(b *Binder, args []*Expr) (*Expr, error) {
	kind := vector.KindOf(args[0].Type.Element())
	return b.apply("array_length", schema.BigInt, map1(func(_ *cell, array string) int64 { return countElements(array, kind) }), args...), requireArray(args[0])
}

func bindElementAt(b *Binder, args []*Expr) (*Expr, error) {
	if args[0].Type == schema.JSON {
		return bindJSONValue(b, args)
	} else if err := requireArray(args[0]); err != nil {
		return nil, err
	}
	t := args[0].Type.Element()
	return typed("element_at", t, mapValue(func(c *cell, args []*vector.Vector) (element vector.Value, _ error) {
		array, n := args[0].Strs[c.row], args[1].Ints[c.row]
		if n < 0 {
			n += countElements(array, c.out.Kind) + 1
		}
		for ; array != ""; n-- {
			if element, array = vector.CutElement(array, c.out.Kind); n == 1 {
				return element, nil
			}
		}
		return vector.Value{Null: true}, nil
	}), param{Type: args[0].Type}, whole)(b, args)
}

func bindArrayContains(b *Binder, args []*Expr) (*Expr, error) {
	if err := requireArray(args[0]); err != nil {
		return nil, err
	}
	return b.overElements("contains", args, false, func(b *Binder, args []*Expr) (*Expr, error) { return b.compare("=", args[0], args[1]) })
}

func bindArrayToString(b *Binder, args []*Expr) (*Expr, error) {
	if err := requireArray(args[0]); err != nil {
		return nil, err
	}
	texts, err := b.Cast(args[0], schema.Varchar.Array())
	if err != nil {
		return nil, err
	}
	return typed("array_to_string", schema.Varchar, map2(func(c *cell, array, separator string) string {
		built, between := c.buf[:0], ""
		for array != "" && c.fits(int64(len(built))) {
			var element vector.Value
			if element, array = vector.CutElement(array, vector.String); !element.Null {
				built, between = append(append(built, between...), element.Str...), separator
			}
		}
		return c.text(built)
	}), param{Type: texts.Type}, text)(b, []*Expr{texts, args[1]})
}

// bindQuantified binds x op ANY(array) and x op ALL(array), or returns nil for any other node.
func (b *Binder) bindQuantified(node *sql.Expr) (*Expr, error) {
	outcome, compares := outcomes[node.Name]
	if !compares || node.Args[1].Kind != sql.Call || len(node.Args[1].Args) != 1 || node.Args[1].Name != "any" && node.Args[1].Name != "all" {
		return nil, nil
	}
	all, op := node.Args[1].Name == "all", mirrored[node.Name]
	for other := range outcomes {
		if all && outcomes[other] == outcome^0b111 { // it holds for all unless its opposite holds for any
			op = mirrored[other]
		}
	}
	args := []*Expr{nil, nil}
	for i, arg := range []*sql.Expr{node.Args[1].Args[0], node.Args[0]} {
		var err error
		if args[i], err = b.Bind(arg); err != nil {
			return nil, err
		}
	}
	e, err := args[0], requireArray(args[0])
	if err == nil {
		e, err = b.compareElements(op, args[0], args[1])
	}
	if err == nil && all {
		e, err = bindNot(b, []*Expr{e})
	}
	if err != nil {
		return nil, b.Locate(node, err)
	}
	return e, nil
}

func (b *Binder) compareElements(op string, array, value *Expr) (*Expr, error) {
	return b.overElements(op, []*Expr{array, value}, true, func(b *Binder, args []*Expr) (*Expr, error) { return b.compare(op, args[0], args[1]) })
}

// anyElement makes a test of one value apply to an array too, where it holds if it does for any element.
func anyElement(name string, test bindFunc) bindFunc {
	return func(b *Binder, args []*Expr) (*Expr, error) {
		if !args[0].Type.IsArray() || args[1].Type.IsArray() {
			return test(b, args)
		}
		return b.overElements(name, args, true, test)
	}
}

// overElements binds a test over a batch that has the elements of args[0] as its first column, and
// each other argument that varies at its own position. If nullsCount is set, a test that is NULL
// for some element and true for none makes the result NULL.
func (b *Binder) overElements(name string, args []*Expr, nullsCount bool, test bindFunc) (*Expr, error) {
	operands := make([]*Expr, len(args))
	for i, arg := range args {
		if operands[i] = arg; i == 0 || !arg.IsConstant() {
			operands[i] = b.Column(i, arg.Type)
		}
	}
	operands[0] = b.Column(0, args[0].Type.Element())
	kind := operands[0].Kind()
	element, err := test(b, operands)
	if err != nil {
		return nil, err
	}
	return b.add(Expr{Name: "any", variant: name, Type: schema.Boolean, Args: args, Element: element, Contextual: element.Contextual,
		kernel: func(c *Context, out *vector.Vector, args []*vector.Vector) error {
			if nullsCount {
				out.Nulls = append(out.Nulls[:0], args[0].Nulls...)
			}
			clear(out.Ints)
			s := c.state(c.cell.node)
			s.batch = vector.Resized(s.batch, len(args))
			s.owners = s.batch[0].Unnest(args[0], kind, false, s.owners[:0])
			for i := 1; i < len(args); i++ {
				if !s.e.Args[i].IsConstant() {
					s.batch[i].Take(args[i], vector.Picked(s.owners))
				}
			}
			return c.markOwners(element, s, nullsCount, out)
		}}), nil
}

func (c *Context) markOwners(element *Expr, s *nodeState, nullsCount bool, out *vector.Vector) error {
	all, mark := vector.Range(0, len(s.owners)), c.Mark()
	for at := 0; at < all.Len(); at += vector.BatchRows {
		passed, err := c.Eval(element, &s.batch, all.Batch(at))
		if err != nil {
			return err
		}
		for i, owner := range s.owners[at:][:passed.Len()] {
			if !passed.IsNull(i) {
				out.Ints[owner] |= passed.Ints[i]
			} else if nullsCount {
				out.SetNull(int(owner))
			}
		}
		c.Release(mark)
	}
	for i := range out.Nulls {
		out.Nulls[i] = out.Nulls[i] && out.Ints[i] == 0
	}
	return nil
}
