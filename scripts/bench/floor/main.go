// Command floor is the least that a client can do: it starts a server, writes
// raw JSON-RPC to its pipe, prints each answer, and waits for it to exit.
//
//	floor CALLS COMMAND [ARG...]
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	server := exec.Command(os.Args[2], os.Args[3:]...)
	in, out := must(server.StdinPipe()), bufio.NewReader(must(server.StdoutPipe()))
	must(0, server.Start())
	id := 0
	ask := func(method, params string) []byte {
		id++
		must(fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params))
		for {
			if line := must(out.ReadBytes('\n')); bytes.Contains(line, []byte(`"result"`)) {
				return line
			} else if bytes.Contains(line, []byte(`"error"`)) {
				log.Fatalf("%s", line)
			}
		}
	}
	ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"floor","version":"1"}}`)
	must(fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	for range must(strconv.Atoi(os.Args[1])) {
		must(os.Stdout.Write(ask("tools/call", `{"name":"echo","arguments":{"message":"hello"}}`)))
	}
	must(0, in.Close())
	must(0, server.Wait())
}
