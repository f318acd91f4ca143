package web

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/textcut"
)

// The measures of a graph, in pixels. It is never scaled down, so its text stays readable and the page scrolls.
const (
	nodeWidth    = 176
	nodeHeight   = 46
	laneHeight   = 4
	columnGap    = 44
	rowGap       = 10
	graphMargin  = 2
	longestLabel = 21
)

// graph is drawn in columns, with every arrow pointing right unless it closes a circle.
type graph struct {
	Nodes         []*node
	Edges         []*edge
	Width, Height int

	byKey map[string]*node
}

// A node without a name is a lane, by which an arrow passes through a column.
type node struct {
	Name, Note, Module, Link string
	Focus, Event             bool
	X, Y                     int

	column   int
	out      []*edge
	touching []*node
}

type edge struct {
	Path string
	// Back says that the arrowhead is at the left end.
	Back bool

	from, to *node
	lanes    []*node
}

// Label is the name, cut to fit the node.
func (n *node) Label() string { return textcut.Characters(n.Name, longestLabel) }

// Caption is the note, cut likewise.
func (n *node) Caption() string { return textcut.Characters(n.Note, longestLabel+6) }

func (n *node) height() int {
	if n.Name == "" {
		return laneHeight
	}
	return nodeHeight
}

func (n *node) middle() int { return n.Y + n.height()/2 }

// add keeps the first node that is given for a key.
func (g *graph) add(key string, n node) {
	if g.byKey == nil {
		g.byKey = map[string]*node{}
	}
	if g.byKey[key] == nil {
		g.byKey[key] = &n
		g.Nodes = append(g.Nodes, &n)
	}
}

// connect leaves out a repeat, a loop, and an arrow to or from what is not drawn.
func (g *graph) connect(fromKey, toKey string) {
	from, to := g.byKey[fromKey], g.byKey[toKey]
	if from == nil || to == nil || from == to || slices.ContainsFunc(from.out, func(e *edge) bool { return e.to == to }) {
		return
	}
	e := &edge{from: from, to: to}
	from.out, g.Edges = append(from.out, e), append(g.Edges, e)
}

// draw places the nodes and routes the arrows.
func (g *graph) draw() *graph {
	columns := g.columns()
	const sweeps = 4
	stack(columns)
	for range sweeps {
		for _, column := range columns {
			slices.SortStableFunc(column, func(a, b *node) int { return cmp.Compare(a.pull(), b.pull()) })
			g.Height = stack(columns)
		}
	}
	g.Width = len(columns)*(nodeWidth+columnGap) - columnGap + 2*graphMargin
	for _, e := range g.Edges {
		x, y := e.from.X+nodeWidth, e.from.middle()
		e.Path = fmt.Sprintf("M%d %d", x, y)
		for _, next := range append(e.lanes, e.to) {
			e.Path += fmt.Sprintf("C%d %d %d %d %d %d", x+columnGap/2, y, next.X-columnGap/2, next.middle(), next.X, next.middle())
			if x, y = next.X+nodeWidth, next.middle(); next != e.to {
				e.Path += fmt.Sprintf("H%d", x)
			}
		}
	}
	return g
}

// columns puts each node to the left of all that it points to, and gives long arrows their lanes.
func (g *graph) columns() [][]*node {
	depth, deepest := g.depths()
	columns := make([][]*node, deepest+1)
	for _, n := range g.Nodes {
		n.column = deepest - depth[n]
		columns[n.column] = append(columns[n.column], n)
	}
	for _, e := range g.Edges {
		if e.Back = e.from.column > e.to.column; e.Back {
			e.from, e.to = e.to, e.from
		}
		last := e.from
		for column := e.from.column + 1; column <= e.to.column; column++ {
			next := e.to
			if column < e.to.column {
				next = &node{column: column}
				e.lanes, columns[column] = append(e.lanes, next), append(columns[column], next)
			}
			last.touching, next.touching = append(last.touching, next), append(next.touching, last)
			last = next
		}
	}
	return columns
}

// depths gives the length of the longest way out of each node. An arrow that closes a circle does not count.
func (g *graph) depths() (depth map[*node]int, deepest int) {
	const underWay = -1
	depth = map[*node]int{}
	var measure func(*node) int
	measure = func(n *node) int {
		if known, seen := depth[n]; seen {
			return known
		}
		depth[n] = underWay
		longest := 0
		for _, e := range n.out {
			longest = max(longest, measure(e.to)+1)
		}
		depth[n] = longest
		return longest
	}
	for _, n := range g.Nodes {
		deepest = max(deepest, measure(n))
	}
	return depth, deepest
}

// pull is the height at which a node's arrows would be shortest.
func (n *node) pull() int {
	if len(n.touching) == 0 {
		return 1 << 30
	}
	sum := 0
	for _, other := range n.touching {
		sum += other.middle()
	}
	return sum / len(n.touching)
}

// stack centres each column on the tallest, and returns the height of the whole.
func stack(columns [][]*node) int {
	heights := make([]int, len(columns))
	for i, column := range columns {
		for _, n := range column {
			heights[i] += n.height() + rowGap
		}
	}
	tallest := slices.Max(heights)
	for i, column := range columns {
		y := graphMargin + (tallest-heights[i])/2
		for _, n := range column {
			n.X, n.Y = graphMargin+i*(nodeWidth+columnGap), y
			y += n.height() + rowGap
		}
	}
	return tallest - rowGap + 2*graphMargin
}
