// Planted bugs in Go. The input's first byte chooses one, and its second the way there.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

type node struct{ value int }

var missing *node

func fail(why string) {
	panic("planted: " + why)
}

func must(err error) {
	if err != nil {
		fail(err.Error())
	}
}

func verify(bug byte, wanted byte) error {
	if bug == wanted {
		return errors.New("refused")
	}
	return nil
}

func compute(input []byte) int {
	switch input[0] {
	case 'a':
		return int(input[int(input[10])+5000])
	case 'b':
		return 100 / int(input[12]^'x')
	case 'c':
		return missing.value
	case 'd':
		return int(binary.BigEndian.Uint32(input[:1]))
	case 'e':
		return int(binary.BigEndian.Uint32(input[:2])) + 1
	case 'f':
		fail("one")
	case 'g':
		fail("another")
	}
	must(verify(input[0], 'h'))
	must(verify(input[0], 'i'))
	return 0
}

func parse(input []byte, way byte) {
	if way == 3 {
		defer func() { panic(recover()) }()
	}
	if way > 0 {
		parse(input, way-1)
	}
	fmt.Println(compute(input))
}

func main() {
	if input, err := os.ReadFile(os.Args[1]); err == nil && len(input) > 12 {
		parse(input, input[1])
	}
}
