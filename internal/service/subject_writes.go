package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/registry"
)

// RegisterSchema returns the version of a subject that has a schema. If there is none, it proposes one.
func (s *Service) RegisterSchema(ctx context.Context, caller auth.Caller, subject string, request SchemaRequest) (SchemaView, error) {
	subjects, err := s.Subjects(caller)
	if err != nil {
		return SchemaView{}, err
	}
	view, err := subjects.Lookup(subject, request, LiveOnly)
	if err != nil {
		err = s.grant(ctx, caller, func(now Subjects) (*wish, error) {
			c, err := now.parse(request)
			if err != nil {
				return nil, err
			}
			wish, err := now.wishSchema(caller, subject, c)
			if wish != nil && (request.ID > 0 || request.Version > 0 && request.Version != now.nextVersion(subject)) {
				return nil, refuseSubject(NotPermitted, "A client cannot choose a schema's ID or version. Leave them out, or bring them over with `countersign import`.")
			}
			return wish, err
		})
		if err != nil {
			return SchemaView{}, err
		}
		if subjects, err = s.FreshSubjects(ctx, caller); err != nil {
			return SchemaView{}, err
		}
		view, err = subjects.Lookup(subject, request, LiveOnly)
	}
	if err == nil && request.ID > 0 && request.ID != view.ID {
		return SchemaView{}, refuseSubject(OtherID, "This schema is registered with the ID %d, and not %d. Leave the ID out.", view.ID, request.ID)
	}
	return view, err
}

func (s Subjects) nextVersion(subject string) int {
	if entry := s.at.catalog.Subject(subject); entry != nil {
		return entry.Schemas[len(entry.Schemas)-1].Version + 1
	}
	return 1
}

// wishSchema returns nil if the subject has the schema.
func (s Subjects) wishSchema(caller auth.Caller, subject string, c candidate) (*wish, error) {
	catalog := s.at.catalog
	entry := catalog.Subject(subject)
	if c.match(entry, LiveOnly) != nil {
		return nil, nil
	}
	var event *document.Event
	title := "A new schema for the subject %.200s"
	if entry != nil {
		event = eventOf(entry)
	} else {
		module, err := s.claimant(caller, subject)
		if err != nil {
			return nil, err
		}
		event = registry.EventFor(subject, module, func(name string) bool {
			return catalog.Entry(document.Ref{Kind: document.KindEvent, Name: name}) != nil
		})
		event.Compatibility, _ = catalog.DefaultLevel(module, subject)
		title = "Create the subject %.200s"
	}
	change, err := changeOf(c.in(*event))
	w := newWish(change, fmt.Sprintf(title, subject), "register this schema", "schema", event.Module, subject, c.Identity())
	w.lasting = true
	w.schema, w.event = subjectSchema(subject, c.Identity()), event.Ref().String()
	if entry != nil {
		w.blockedAs = Incompatible
	}
	return w, err
}

// claimant returns the module that would own a subject which no event has.
func (s Subjects) claimant(caller auth.Caller, subject string) (string, error) {
	if err := registry.CheckSubject(subject); err != nil {
		return "", refuseSubject(BadSubject, "Invalid subject: %v. Choose another name.", err)
	}
	if holder := s.at.catalog.SubjectHolder(subject); holder != "" {
		moved := eventOf(s.at.catalog.Entry(document.Ref{Kind: document.KindEvent, Name: holder})).SubjectName()
		return "", refuseSubject(NotPermitted, "The subject %s belongs to the event %s, which has moved to the subject %s. Use that one.", subject, holder, moved)
	}
	module := s.homeOf(caller)
	if module == "" {
		return "", refuseSubject(NotPermitted, "The subject %s is new, and %s belongs to no module that could own it. "+
			"Use the token of a module's principal, or propose the event with `countersign propose`.", subject, caller.Name)
	}
	return module, nil
}

// SetLevel proposes a subject's level, or for no subject the global one. With no level, it goes back to the default.
// It returns the level that held before.
func (s *Service) SetLevel(ctx context.Context, caller auth.Caller, subject string, level document.Level) (before document.Level, err error) {
	err = s.grant(ctx, caller, func(now Subjects) (*wish, error) {
		var err error
		if before, err = now.LevelFor(caller, subject, level != ""); err != nil {
			return nil, refuseSubject(UnknownSubject, "Subject '%.200s' not found.", subject)
		}
		if entry := now.at.catalog.Subject(subject); entry != nil {
			return now.wishLevel(entry, level)
		}
		return now.wishDefaultLevel(caller, registry.DefaultLevel{Compatibility: level, Subject: subject})
	})
	return before, err
}

func (s Subjects) wishLevel(entry *registry.Entry, level document.Level) (*wish, error) {
	event := *eventOf(entry)
	if level == "" {
		level, _ = s.at.catalog.DefaultLevel("", "")
	}
	subject := event.SubjectName()
	switch {
	case event.Level() == level:
		return nil, nil
	case entry.Deleted:
		return nil, refuseSubject(NotPermitted, "The subject %s is deleted, and keeps its level %s. "+
			"To bring it back with a schema that breaks with the old ones, use `countersign propose --breaking`.", subject, event.Level())
	}
	event.Compatibility = level
	change, err := changeOf(&event)
	return newWish(change, fmt.Sprintf("Set the subject %.200s to %s", subject, level), "change this level", "level", subject, level), err
}

func (s Subjects) wishDefaultLevel(caller auth.Caller, wanted registry.DefaultLevel) (w *wish, err error) {
	scope := "new subjects"
	if wanted.Subject != "" {
		if wanted.Module, err = s.claimant(caller, wanted.Subject); err != nil {
			return nil, err
		}
		scope = fmt.Sprintf("the subject %.200s", wanted.Subject)
	}
	level, own := s.at.catalog.DefaultLevel(wanted.Module, wanted.Subject)
	if wanted.Compatibility == "" && !own || wanted.Compatibility == level && (own || wanted.Subject == "") {
		return nil, nil
	}
	title := fmt.Sprintf("Start %s at %s", scope, wanted.Compatibility)
	if wanted.Compatibility == "" {
		title = fmt.Sprintf("Start %s at the default level", scope)
	}
	return newWish(registry.Change{DefaultLevel: &wanted}, title, "change this level", "default-level", wanted, level), nil
}

// DeleteSubject proposes to delete a subject's event, or, once that is done, to stop listing it as deleted. It returns the versions that went.
func (s *Service) DeleteSubject(ctx context.Context, caller auth.Caller, subject string, permanent bool) (numbers []int, err error) {
	err = s.grant(ctx, caller, func(now Subjects) (*wish, error) {
		entry, err := now.find(subject, WithDeleted)
		switch {
		case err != nil:
			return nil, err
		case permanent && !entry.Deleted:
			return nil, refuseSubject(SubjectNotDeleted, "Subject '%s' was not deleted first before being permanently deleted.", subject)
		case !permanent && entry.Deleted:
			return nil, refuseSubject(SubjectDeleted, "Subject '%s' was soft deleted. Set permanent=true to delete permanently.", subject)
		}
		visible := LiveOnly
		if permanent {
			visible = DeletedOnly
		}
		if numbers, err = now.Versions(subject, visible); err != nil {
			return nil, err
		}
		return now.wishDeletion(entry, numbers, permanent, EveryVersion)
	})
	return numbers, err
}

// DeleteVersion is DeleteSubject for one version, whose number it returns. With a subject's only version its event goes too.
func (s *Service) DeleteVersion(ctx context.Context, caller auth.Caller, subject string, number int, permanent bool) (deleted int, err error) {
	err = s.grant(ctx, caller, func(now Subjects) (*wish, error) {
		visible := WithDeleted
		if number == LatestVersion && !permanent {
			visible = LiveOnly
		}
		entry, version, err := now.findVersion(subject, number, visible)
		switch deleted = version.Version; {
		case err != nil:
			return nil, err
		case permanent && !version.Deleted:
			return nil, refuseSubject(VersionNotDeleted, "Subject '%s' Version %d was not deleted first before being permanently deleted.", subject, deleted)
		case !permanent && version.Deleted:
			return nil, refuseSubject(VersionDeleted, "Subject '%s' Version %d was soft deleted. Set permanent=true to delete permanently.", subject, deleted)
		}
		return now.wishDeletion(entry, []int{deleted}, permanent, deleted)
	})
	return deleted, err
}

// wishDeletion deletes some versions, which the caller named as one version or as EveryVersion.
func (s Subjects) wishDeletion(entry *registry.Entry, numbers []int, permanent bool, named int) (w *wish, err error) {
	event := *eventOf(entry)
	left := registry.Entry{Schemas: slices.DeleteFunc(slices.Clone(entry.Schemas), func(v registry.SchemaVersion) bool { return slices.Contains(numbers, v.Version) })}
	change := registry.Change{Delete: new(event.Ref())}
	if next := left.Current(); next != nil {
		if next.Version != entry.Current().Version {
			event.Schema, event.References = document.SchemaText(next.Text()), next.References
		}
		if change, err = changeOf(&event); !permanent {
			change.DeleteVersions = numbers
		}
	}
	title := fmt.Sprintf("Delete the subject %.200s", event.SubjectName())
	if named != EveryVersion {
		title = strings.Replace(title, "Delete", fmt.Sprintf("Delete version %d of", named), 1)
	}
	if permanent {
		change.PurgeVersions, title = numbers, title+" permanently"
	}
	for _, number := range numbers {
		if users := s.at.catalog.Borrowers(event.Name, number); len(users) > 0 && !permanent {
			return nil, refuseSubject(StillReferenced, "Version %d of subject '%s' is referenced by version %d of subject '%s'. Delete that first.",
				number, event.SubjectName(), users[0].Version, users[0].Event.SubjectName())
		}
	}
	w = newWish(change, title, "delete this", "delete", event.SubjectName(), named, permanent)
	w.blockedAs = 0 // Its proposal shows who still uses the event, and opens once they have left.
	return w, err
}
