// The example's protocol in Go, with the same bug: `notes_server_go ENDPOINT`.
package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
)

type session struct {
	id     string
	isOpen bool
	count  int
	notes  []string
}

func (s *session) carryOut(verb string, text string) string {
	switch {
	case verb == "LOGIN" && text == "guest guest":
		var id [8]byte
		rand.Read(id[:])
		s.id = fmt.Sprintf("%x", id)
		return "OK session=" + s.id
	case verb == "QUIT":
	case s.id == "":
		return "NO login"
	case verb == "OPEN" && text == s.id:
		s.isOpen = true
	case !s.isOpen:
		return "NO open notebook"
	case verb == "ADD":
		s.notes = append(s.notes, text)
		s.count++
	case verb == "COUNT":
		return fmt.Sprint("OK ", s.count)
	case verb == "LAST" && s.count > 0:
		return "OK " + s.notes[s.count-1]
	case verb == "CLEAR":
		s.notes = nil
	default:
		return "NO such command"
	}
	return "OK"
}

func serve(client net.Conn) {
	defer client.Close()
	fmt.Fprint(client, "READY notes 1\r\n")
	var s session
	for lines := bufio.NewScanner(client); lines.Scan(); {
		verb, text, _ := strings.Cut(lines.Text(), " ")
		fmt.Fprint(client, s.carryOut(verb, text)+"\r\n")
		if verb == "QUIT" {
			return
		}
	}
}

func main() {
	listener, err := net.Listen("tcp", strings.TrimPrefix(os.Args[1], "tcp"))
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go serve(client)
		}
	}
	os.Exit(1)
}
