package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/hub"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset": assetURL, "visible": hub.Visible, "count": count, "name": nameOf, "initials": initials, "tint": tint,
		"isGroup": isGroup, "sentence": sentence, "rights": rightsOf, "join": strings.Join,
		"trimPrefix": strings.TrimPrefix, "channel": nameOfChannel,
	}).ParseFS(files, "templates/*.html"))
})

// assetURL changes with the file, so that a browser can keep it for good.
func assetURL(name string) (string, error) {
	body, err := files.ReadFile("assets/" + name)
	sum := sha256.Sum256(body)
	return fmt.Sprintf("/assets/%s?v=%x", name, sum[:6]), err
}

func (v *visit) asset() error {
	body, err := files.ReadFile(v.r.URL.Path[1:])
	if err != nil {
		return err
	}
	// The system's own table of types is often wrong on Windows.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	v.w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	v.write(http.StatusOK, types[path.Ext(v.r.URL.Path)], body)
	return nil
}

// render applies hub.Visible to the whole, so that no template can forget it.
func render(name string, data any) (string, error) {
	var b strings.Builder
	err := templates().ExecuteTemplate(&b, name, data)
	return hub.Visible(b.String()), err
}

// frame is what surrounds every page.
type frame struct {
	Name, Title      string
	Body             template.HTML
	SignedIn, Paused bool
	Waiting          int
	// Local means that a gate is on this machine, with tags to manage.
	Local bool
}

// page answers with a whole document.
func (v *visit) page(status int, name, title string, data any) error {
	body, err := render(name, data)
	if err != nil {
		return err
	}
	f := frame{Name: name, Title: title, Body: template.HTML(body), SignedIn: v.device.ID != "", Local: v.Local.Console != nil}
	if f.SignedIn {
		pending, err := v.pending()
		if err != nil {
			return err
		}
		if f.Paused, err = v.paused(); err != nil {
			return err
		}
		f.Waiting = len(pending)
	}
	document, err := render("frame", f)
	if err == nil {
		v.write(status, "text/html; charset=utf-8", []byte(document))
	}
	return err
}

// part answers with a piece of a page.
func (v *visit) part(name string, data any) error {
	html, err := render(name, data)
	if err != nil {
		return err
	}
	return v.reply(http.StatusOK, Reply{HTML: html})
}

func (v *visit) paused() (bool, error) {
	p, err := v.account().Policy(v.ctx, "", 0)
	return p.Paused, err
}
