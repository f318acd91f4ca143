package service

import "context"

// NotificationConfig holds the settings of the notifications.
type NotificationConfig struct{}

type notificationState struct{}

func (s *Service) openNotifications(context.Context) error { return nil }
