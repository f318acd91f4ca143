package service

import (
	"context"
	"fmt"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/store"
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
		event = catalog.EventForRecord(subject, module, c.Name)
		event.Compatibility, _ = catalog.DefaultLevel(module, subject)
		title = "Create the subject %.200s"
	}
	change, err := changeOf(c.in(*event))
	w := newWish(change, fmt.Sprintf(title, subject), "register this schema", "schema", event.Module, subject, c.Identity())
	w.lasting = true
	w.subject, w.schema, w.event = subject, subjectSchema(subject, c.Identity()), event.Ref().String()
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

// SetLevel proposes a subject's level, or for no subject the global one.
func (s *Service) SetLevel(ctx context.Context, caller auth.Caller, subject string, level document.Level) error {
	return s.grant(ctx, caller, func(now Subjects) (*wish, error) {
		if entry := now.at.catalog.Subject(subject); entry != nil {
			return now.wishLevel(entry, level)
		}
		return now.wishDefaultLevel(caller, registry.DefaultLevel{Compatibility: level, Subject: subject})
	})
}

// ResetLevel proposes that a subject's level, or for no subject the global one, go back to the default. It returns the level that held before.
func (s *Service) ResetLevel(ctx context.Context, caller auth.Caller, subject string) (document.Level, error) {
	reset := repeatable{subject: subject, name: "reset level"}
	reset.wish = func(now Subjects, meant *store.CallAnswer) (w *wish, answer store.CallAnswer, err error) {
		if answer.Before, err = now.LevelFor(caller, subject, false); err != nil {
			return nil, answer, refuseSubject(UnknownSubject, "Subject '%.200s' not found.", subject)
		}
		entry := now.at.catalog.Subject(subject)
		if entry == nil {
			w, err = now.wishDefaultLevel(caller, registry.DefaultLevel{Subject: subject})
			return w, answer, err
		}
		answer.Level, _ = now.at.catalog.DefaultLevel("", "")
		if meant != nil && meant.Level != "" {
			answer.Level = meant.Level
		}
		w, err = now.wishLevel(entry, answer.Level)
		return w, answer, err
	}
	reset.done = func(now Subjects, earlier store.WaitingCall) bool {
		if entry := now.at.catalog.Subject(subject); entry != nil {
			return eventOf(entry).Level() == earlier.Answer.Level
		}
		w, err := now.wishDefaultLevel(caller, registry.DefaultLevel{Subject: subject})
		return w == nil && err == nil
	}
	answer, err := s.grantRepeatable(ctx, caller, reset)
	return answer.Before, err
}

func (s Subjects) wishLevel(entry *registry.Entry, level document.Level) (*wish, error) {
	event := *eventOf(entry)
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
