package web

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"countersign"
)

// ordered is a YAML mapping that keeps its order, which is the one in which the description is meant to be read.
type ordered[T any] []member[T]

type member[T any] struct {
	Key   string
	Value T
}

func (o *ordered[T]) UnmarshalYAML(node *yaml.Node) error {
	for i := 0; i+1 < len(node.Content); i += 2 {
		m := member[T]{Key: node.Content[i].Value}
		if err := node.Content[i+1].Decode(&m.Value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	return nil
}

// description is as much of OpenAPI as the reference shows.
type description struct {
	Info       struct{ Description string }
	Paths      ordered[ordered[yaml.Node]]
	Components struct {
		Parameters map[string]apiParameter
		Responses  map[string]apiBody
		Schemas    ordered[*apiSchema]
	}

	Groups []*apiGroup `yaml:"-"`
}

type apiGroup struct {
	Tag        string
	Operations []apiOperation
}

type apiOperation struct {
	Method, Path         string `yaml:"-"`
	Summary, Description string
	Tags                 []string
	Parameters           []apiParameter
	RequestBody          *apiBody `yaml:"requestBody"`
	Responses            ordered[apiBody]
}

type apiParameter struct {
	Ref                   string `yaml:"$ref"`
	Name, In, Description string
	Schema                *apiSchema
}

type apiBody struct {
	Ref         string `yaml:"$ref"`
	Description string
	Content     ordered[struct{ Schema *apiSchema }]
}

type apiSchema struct {
	Ref               string `yaml:"$ref"`
	Type, Description string
	Enum, Required    []string
	Items             *apiSchema
	Properties        ordered[*apiSchema]
	AllOf             []*apiSchema `yaml:"allOf"`
	OneOf             []*apiSchema `yaml:"oneOf"`
	AnyOf             []*apiSchema `yaml:"anyOf"`
}

// Target is the name of the schema that this one refers to.
func (s *apiSchema) Target() string { return path.Base(s.Ref) }

var readDescription = sync.OnceValues(func() (*description, error) {
	var d description
	if err := yaml.Unmarshal([]byte(countersign.OpenAPI()), &d); err != nil {
		return nil, err
	}
	for _, route := range d.Paths {
		var shared []apiParameter
		for _, item := range route.Value {
			operation := apiOperation{Method: strings.ToUpper(item.Key), Path: route.Key}
			if item.Key == "parameters" {
				if err := item.Value.Decode(&shared); err != nil {
					return nil, err
				}
				continue
			}
			if err := item.Value.Decode(&operation); err != nil {
				return nil, err
			}
			operation.Parameters = slices.Concat(shared, operation.Parameters)
			d.add(operation)
		}
	}
	return &d, nil
})

func (d *description) add(operation apiOperation) {
	for i, parameter := range operation.Parameters {
		if parameter.Ref != "" {
			operation.Parameters[i] = d.Components.Parameters[path.Base(parameter.Ref)]
		}
	}
	for i, response := range operation.Responses {
		if response.Value.Ref != "" {
			operation.Responses[i].Value = d.Components.Responses[path.Base(response.Value.Ref)]
		}
	}
	tag := cmp.Or(operation.Tags...)
	i := slices.IndexFunc(d.Groups, func(group *apiGroup) bool { return group.Tag == tag })
	if i < 0 {
		i, d.Groups = len(d.Groups), append(d.Groups, &apiGroup{Tag: tag})
	}
	d.Groups[i].Operations = append(d.Groups[i].Operations, operation)
}

func (u *ui) reference(v *visit) error {
	d, err := readDescription()
	if err != nil {
		return err
	}
	return v.show("reference", "API reference", d)
}
