package service

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
	"time"

	"countersign/internal/notify"
	"countersign/internal/store"
)

// The ledger is the outbox: an entry commits with what it records, so whatever
// follows the ledger tells of everything that happened and of nothing else.
// Each channel (a webhook, or e-mail) has a cursor into it. An instance leases
// a channel, turns the new entries into deliveries, and sends those that are
// due, one at a time. A slow receiver therefore holds up no other, and a
// delivery that fails holds up no later one.

const (
	// leaseTerm outlasts an attempt, and is how long a killed instance keeps a channel.
	leaseTerm       = 2 * notify.Timeout
	entriesPerRound = 200
	keepDeliveries  = 30 * 24 * time.Hour
)

var defaultRetryDelays = []time.Duration{
	5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 16 * time.Hour, 24 * time.Hour, 24 * time.Hour,
}

// errOutOfDate drops a delivery whose message is no longer true.
var errOutOfDate = errors.New("out of date")

// NotificationConfig holds the settings of the notifications.
type NotificationConfig struct {
	// SMTPURL names the mail server. Without one, no e-mail is sent.
	SMTPURL  string
	MailFrom string
	// WebhookKey encrypts the webhooks' URLs and secrets. Without it, a key is kept in the data folder.
	WebhookKey string
	// RetryDelays are the waits after each failed attempt. After the last, a delivery has failed.
	RetryDelays []time.Duration
}

type notificationState struct {
	poster      *notify.Poster
	vault       *notify.Vault
	mailer      *notify.Mailer
	retryDelays []time.Duration

	mutex sync.Mutex
	// streams counts each principal's open streams.
	streams map[string]int
}

func (s *Service) openNotifications(ctx context.Context) (err error) {
	config, state := s.config.Notifications, &s.notifications
	state.poster, state.streams = notify.NewPoster(), map[string]int{}
	if state.retryDelays = config.RetryDelays; len(state.retryDelays) == 0 {
		state.retryDelays = defaultRetryDelays
	}
	if err := s.openWebhookKey(ctx); err != nil {
		return err
	}
	if config.SMTPURL != "" {
		if state.mailer, err = notify.NewMailer(config.SMTPURL, config.MailFrom); err != nil {
			return err
		}
		if err := s.store.OpenChannel(ctx, store.MailChannel); err != nil {
			return err
		}
	}
	s.spawn(s.dispatch)
	s.every(time.Hour, "forgetting old deliveries", func(ctx context.Context) error {
		return s.store.PruneDeliveries(ctx, keepDeliveries)
	})
	return nil
}

// dispatch starts a worker for each channel that has work and no worker.
func (s *Service) dispatch(ctx context.Context) {
	defer s.notifications.poster.Close()
	ticker := time.NewTicker(min(pollInterval, s.notifications.retryDelays[0]))
	defer ticker.Stop()
	warn := s.warnOnce(ctx, "looking for notifications to send")
	for {
		changed := s.Changed()
		leases, err := s.leaseChannels(ctx)
		warn(err)
		for _, lease := range leases {
			s.spawn(func(ctx context.Context) { s.work(ctx, lease) })
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-ticker.C:
		}
	}
}

// leaseChannels is not cut short by a shutdown, which would leave leases that nobody releases.
func (s *Service) leaseChannels(ctx context.Context) ([]store.Lease, error) {
	ctx, cancel := briefly(ctx)
	defer cancel()
	return s.store.LeaseChannels(ctx, rand.Text(), leaseTerm, s.notifications.mailer != nil)
}

// work serves a channel until it has nothing more to do.
func (s *Service) work(ctx context.Context, lease store.Lease) {
	var err error
	for more := true; more && err == nil; {
		more, err = s.round(ctx, &lease)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) {
		// Letting the lease run out keeps a lasting fault from being tried in a tight loop.
		s.Log().Warn("sending notifications failed, and will be tried again", "channel", lease.Channel, "error", err)
		return
	}
	ctx, cancel := briefly(ctx)
	defer cancel()
	_ = s.store.Release(ctx, lease) // Failing that, it runs out.
}

// round queues the deliveries for some new entries, and attempts one that is due.
func (s *Service) round(ctx context.Context, lease *store.Lease) (more bool, err error) {
	current, err := s.fresh(ctx)
	if err != nil {
		return false, err
	}
	if err := s.advance(ctx, current, lease); err != nil {
		return false, err
	}
	delivery, err := s.store.DueDelivery(ctx, lease.Channel)
	if errors.Is(err, store.ErrNotFound) {
		return lease.Cursor < current.head.LedgerSize, nil
	}
	if err != nil {
		return false, err
	}
	if lease.Channel == store.MailChannel {
		err = s.sendMail(ctx, current, delivery)
	} else {
		err = s.sendWebhook(ctx, current, delivery)
	}
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err() // A shutdown is not the receiver's failure.
	}
	return true, s.settle(ctx, delivery, err)
}

// advance renews the lease, and moves its cursor in one transaction with the deliveries for the entries that it passes.
func (s *Service) advance(ctx context.Context, current *snapshot, lease *store.Lease) error {
	passed := store.LedgerFilter{After: lease.Cursor, Before: min(current.head.LedgerSize, lease.Cursor+entriesPerRound) + 1}
	if passed.Before <= lease.Cursor+1 {
		return s.store.Renew(ctx, *lease, leaseTerm)
	}
	lease.Cursor = passed.Before - 1
	var mail dueMail
	if lease.Channel == store.MailChannel {
		var err error
		if mail, err = s.mailFor(ctx, passed); err != nil {
			return err
		}
	}
	return s.store.Transact(ctx, func(tx *store.Tx) error {
		if err := tx.Renew(ctx, *lease, leaseTerm); err != nil {
			return err
		}
		if lease.Channel == store.MailChannel {
			return mail.queue(ctx, tx.Queries, current)
		}
		return queueWebhook(ctx, tx.Queries, lease.Channel, passed)
	})
}

func queueWebhook(ctx context.Context, q store.Queries, name string, passed store.LedgerFilter) error {
	webhook, err := q.Webhook(ctx, name)
	if err != nil {
		return err
	}
	entries, err := interest{types: webhook.Types, modules: webhook.Modules}.entries(ctx, q, passed)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		delivery := store.Delivery{Channel: name, Seq: entry.Seq, Type: entry.Type, Proposal: entry.Proposal,
			Occasion: strconv.FormatInt(entry.Seq, 10)}
		if err := q.AddDelivery(ctx, delivery, 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) sendWebhook(ctx context.Context, current *snapshot, delivery store.Delivery) error {
	webhook, err := s.store.Webhook(ctx, delivery.Channel)
	if err != nil {
		return err
	}
	if delivery.Type == SignalFired {
		return s.sendSignal(ctx, current.catalog, webhook, delivery.Seq)
	}
	entry, err := s.entryOf(ctx, delivery)
	if err != nil {
		return err
	}
	notification, err := s.notificationOf(ctx, entry)
	if err != nil {
		return err
	}
	return s.post(ctx, webhook, notification)
}

func (s *Service) post(ctx context.Context, webhook store.Webhook, notification notify.Notification) error {
	credentials, err := credentialsOf(s.notifications.vault, webhook)
	if err != nil {
		return err
	}
	target := notify.Target{URL: credentials.URL, Format: notify.Format(webhook.Format), Keys: [][]byte{credentials.Key}}
	if webhook.OldKeyUntil != nil && s.now().Before(*webhook.OldKeyUntil) {
		target.Keys = append(target.Keys, credentials.OldKey)
	}
	return s.notifications.poster.Post(ctx, target, notification, s.now())
}

// settle stores what became of an attempt, and when the next is due.
func (s *Service) settle(ctx context.Context, delivery store.Delivery, outcome error) error {
	delays := s.notifications.retryDelays
	permanent, delay := notify.Advice(outcome)
	switch {
	case errors.Is(outcome, errOutOfDate):
		delivery.State = store.DeliveryDropped
	case outcome == nil:
		delivery.State, delivery.Error = store.DeliveryDelivered, ""
	case permanent || delivery.Attempts >= len(delays):
		delivery.State, delivery.Error = store.DeliveryFailed, notify.Line(outcome.Error())
		s.Log().Warn("a notification could not be delivered", "delivery", delivery.ID, "channel", delivery.Channel, "error", delivery.Error)
	default:
		delivery.Error, delay = notify.Line(outcome.Error()), max(delay, delays[delivery.Attempts])
	}
	if delivery.State != store.DeliveryDropped {
		delivery.Attempts++
	}
	ctx, cancel := briefly(ctx)
	defer cancel()
	return s.store.SettleDelivery(ctx, delivery, delay)
}
