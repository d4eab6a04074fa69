// Spins in a method whose name ends as a C compiler's clones do.
package main

type till struct{ count int }

//go:noinline
func (t *till) part() {
	for t.count >= 0 {
		t.count ^= 1
	}
}

func main() {
	println("ready")
	new(till).part()
}
