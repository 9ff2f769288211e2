package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/whogoes/whogoes/internal/cli"
)

// packages returns what is published for one target, by file name.
func (p program) packages() (tree, error) {
	files, err := p.contents()
	if err != nil {
		return nil, err
	}
	made, name := tree{}, fmt.Sprintf("whogoes_%s_%s_%s", p.version, p.os, p.arch)
	if p.os == "windows" {
		made[name+".zip"], err = files.under(name).zip(p.committed)
		return made, err
	}
	made[name+".tar.gz"], err = files.under(name).tarball(p.committed)
	if err == nil && p.os == "linux" {
		made[name+".deb"], err = p.debian(files)
	}
	return made, err
}

// contents is laid out to be unpacked over /usr or /usr/local.
func (p program) contents() (tree, error) {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	var bash, zsh, fish, powershell bytes.Buffer
	licence, noLicence := os.ReadFile("LICENSE")
	readme, noReadme := os.ReadFile("README.md")
	if err := errors.Join(noLicence, noReadme, root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powershell)); err != nil {
		return nil, err
	}
	files := tree{"share/doc/whogoes/copyright": licence, "share/doc/whogoes/README.md": readme}
	if p.os == "windows" {
		files["bin/whogoes.exe"], files["share/powershell/whogoes.ps1"] = p.binary, powershell.Bytes()
		return files, nil
	}
	maps.Copy(files, tree{
		"bin/whogoes": p.binary,
		"share/bash-completion/completions/whogoes":    bash.Bytes(),
		"share/zsh/site-functions/_whogoes":            zsh.Bytes(),
		"share/fish/vendor_completions.d/whogoes.fish": fish.Bytes(),
	})
	return files, p.addManPages(files, root)
}

func (p program) addManPages(files tree, cmd *cobra.Command) error {
	var page bytes.Buffer
	cmd.DisableAutoGenTag = true
	err := doc.GenMan(cmd, &doc.GenManHeader{Date: &p.committed, Source: "whogoes " + p.version}, &page)
	files["share/man/man1/"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"] = page.Bytes()
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, p.addManPages(files, sub))
		}
	}
	return err
}
