package document

import "strings"

// RecordTopic is the topic of a subject that is named TOPIC-RECORD, as Kafka's TopicRecordNameStrategy
// names it, where record is the full name of the subject's schema. It is "" for any other subject.
func RecordTopic(subject, record string) string {
	topic, named := strings.CutSuffix(subject, "-"+record)
	if !named || record == "" || record == "key" || record == "value" || topicName.check(topic) != nil {
		return ""
	}
	return topic
}

// TopicNotShared is the doc of an event that could not be given the topic which its subject names.
func TopicNotShared(topic string) string {
	return "Its subject names the topic " + topic + ", which another module owns or a table is fed from. So `topic` is not set, and nothing here reads this event from that topic."
}
