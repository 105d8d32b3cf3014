// Panics in one of two places, or exits with a panic's status for a reason of its own.
package main

import (
	"io"
	"os"
)

func main() {
	input, _ := io.ReadAll(os.Stdin)
	switch string(input) {
	case "i":
		println(input[len(input)+7])
	case "p":
		panic("planted")
	case "e":
		os.Exit(2)
	case "r":
		defer func() { _ = recover() }()
		panic("caught")
	}
}
