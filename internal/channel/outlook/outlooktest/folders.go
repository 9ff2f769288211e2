package outlooktest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// FolderID returns the id of a well-known folder, or of one made by AddFolder.
func FolderID(name string) string { return "AQMk-" + name + "=" }

// AddFolder makes a folder inside another, both given by name.
func (s *Server) AddFolder(name, parent string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folders[FolderID(name)] = FolderID(parent)
}

// folder finds a folder by its id or its well-known name.
func (s *Server) folder(id string) (string, bool) {
	if parent, ok := s.folders[FolderID(strings.ToLower(id))]; ok && parent == "" {
		return FolderID(strings.ToLower(id)), true
	}
	_, ok := s.folders[id]
	return id, ok
}

func (s *Server) children(id string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.folders)), func(child string) bool { return s.folders[child] != id })
}

func (s *Server) folderJSON(id string) object {
	return object{"id": id, "displayName": "Ordner", "parentFolderId": s.folders[id], "childFolderCount": len(s.children(id))}
}

func (s *Server) getFolder(r *http.Request) (int, any) {
	id, ok := s.folder(r.PathValue("id"))
	if !ok {
		return notFound()
	}
	return http.StatusOK, selected(r, s.folderJSON(id))
}

func (s *Server) listChildFolders(r *http.Request) (int, any) {
	id, ok := s.folder(r.PathValue("id"))
	if !ok {
		return notFound()
	}
	children := s.children(id)
	return s.page(r, len(children), func(i int) object { return s.folderJSON(children[i]) })
}
