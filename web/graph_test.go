package web

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNoBoxCoversAnotherOrAnArrow(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 200 {
		g, size := new(graph), 1+random.IntN(mostNodes)
		for i := range size {
			g.add(strconv.Itoa(i), node{Name: "n"})
		}
		for range random.IntN(2 * size) {
			g.connect(strconv.Itoa(random.IntN(size)), strconv.Itoa(random.IntN(size)))
		}
		placed := g.draw().Nodes
		for _, e := range g.Edges {
			if len(e.lanes) != e.to.column-e.from.column-1 {
				t.Fatalf("an arrow from column %d to %d has %d lanes", e.from.column, e.to.column, len(e.lanes))
			}
			placed = append(placed, e.lanes...)
		}
		for i, a := range placed {
			if a.X < 0 || a.Y < 0 || a.X+nodeWidth > g.Width || a.Y+a.height() > g.Height {
				t.Fatalf("a box at %d,%d is outside %dx%d", a.X, a.Y, g.Width, g.Height)
			}
			for _, b := range placed[:i] {
				if a.X == b.X && a.Y < b.Y+b.height() && b.Y < a.Y+a.height() {
					t.Fatalf("two boxes overlap at %d,%d", a.X, a.Y)
				}
			}
		}
	}
}
