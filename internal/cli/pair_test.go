package cli

import (
	"strings"
	"testing"

	"rsc.io/qr"
)

func TestTheTerminalShowsEveryModuleInsideAQuietZone(t *testing.T) {
	const link = "https://gate.example.com/pair#ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	drawn, err := terminalQR(link)
	if err != nil {
		t.Fatal(err)
	}
	code, err := qr.Encode(link, qr.L)
	if err != nil {
		t.Fatal(err)
	}
	var lines [][]rune
	for line := range strings.Lines(drawn) {
		_, line, _ = strings.Cut(line, "m")
		lines = append(lines, []rune(line))
	}
	for y := range code.Size + 8 {
		for x := range code.Size + 8 {
			if black := strings.ContainsRune([]string{"█▀", "█▄"}[y%2], lines[y/2][x]); black != code.Black(x-4, y-4) {
				t.Fatalf("module %d,%d is wrong in\n%s", x, y, drawn)
			}
		}
	}
}
