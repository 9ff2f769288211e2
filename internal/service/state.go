package service

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/secret"
)

// Only files known by name are moved or deleted, since WHOGOES_HOME can name
// a folder that holds other things.

// passing returns what a gate and its service make again.
func passing() []string {
	return append(config.PassingFiles(), environmentFile, failureFile, lockFile, logFile, logFile+earlierLog)
}

// portable returns what another user's gate can take over. Secrets that this
// user's keyring has sealed would be of no use to it.
func portable(home *config.Home) []string {
	names := append(config.LastingFiles(), config.SettingsFile)
	if !secret.Open(home.Dir).InKeyring() {
		names = append(names, config.SecretsDir)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !exists(home.Path(name)) })
}

// HandOver leaves a folder that the System service has adopted with nothing but
// the way to its socket, and any secrets that could not go.
func HandOver(home *config.Home) (secretsLeft bool, _ error) {
	moved := slices.DeleteFunc(portable(home), func(name string) bool { return name == config.SettingsFile })
	if err := home.Update(func(cfg *config.Config) error {
		*cfg = config.Config{Region: cfg.Region, Remote: cfg.Remote}
		cfg.Remote.Socket = SystemSocket()
		return nil
	}); err != nil {
		return false, err
	}
	return secret.Open(home.Dir).InKeyring(), removeAll(home, append(moved, passing()...))
}

// Purge deletes a folder's rules, settings and secrets, and returns the names of
// anything else that is in it.
func Purge(home *config.Home) (left []string, _ error) {
	if err := secret.Open(home.Dir).Purge(); err != nil {
		return nil, err
	}
	if err := removeAll(home, slices.Concat(passing(), config.LastingFiles(), []string{config.SettingsFile})); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(home.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	return left, removeIfEmpty(home.Dir)
}

func removeAll(home *config.Home, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(home.Path(name)))
	}
	return err
}
