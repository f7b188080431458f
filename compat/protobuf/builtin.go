package protobuf

import (
	"embed"
	"sync"

	"google.golang.org/genproto/googleapis/type/calendarperiod"
	"google.golang.org/genproto/googleapis/type/color"
	"google.golang.org/genproto/googleapis/type/date"
	"google.golang.org/genproto/googleapis/type/datetime"
	"google.golang.org/genproto/googleapis/type/dayofweek"
	"google.golang.org/genproto/googleapis/type/decimal"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/genproto/googleapis/type/fraction"
	"google.golang.org/genproto/googleapis/type/interval"
	"google.golang.org/genproto/googleapis/type/latlng"
	"google.golang.org/genproto/googleapis/type/money"
	"google.golang.org/genproto/googleapis/type/month"
	"google.golang.org/genproto/googleapis/type/phone_number"
	"google.golang.org/genproto/googleapis/type/postaladdress"
	"google.golang.org/genproto/googleapis/type/quaternion"
	"google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// The confluent files are text, not generated code, so that they cannot clash
// with a program's own copies in the global registry.
//
//go:embed confluent
var confluentFiles embed.FS

var confluentPaths = []string{"confluent/meta.proto", "confluent/type/decimal.proto", "confluent/type/variant.proto"}

func googleFiles() []protoreflect.FileDescriptor {
	return []protoreflect.FileDescriptor{
		anypb.File_google_protobuf_any_proto,
		apipb.File_google_protobuf_api_proto,
		descriptorpb.File_google_protobuf_descriptor_proto,
		durationpb.File_google_protobuf_duration_proto,
		emptypb.File_google_protobuf_empty_proto,
		fieldmaskpb.File_google_protobuf_field_mask_proto,
		sourcecontextpb.File_google_protobuf_source_context_proto,
		structpb.File_google_protobuf_struct_proto,
		timestamppb.File_google_protobuf_timestamp_proto,
		typepb.File_google_protobuf_type_proto,
		wrapperspb.File_google_protobuf_wrappers_proto,
		calendarperiod.File_google_type_calendar_period_proto,
		color.File_google_type_color_proto,
		date.File_google_type_date_proto,
		datetime.File_google_type_datetime_proto,
		dayofweek.File_google_type_dayofweek_proto,
		decimal.File_google_type_decimal_proto,
		expr.File_google_type_expr_proto,
		fraction.File_google_type_fraction_proto,
		interval.File_google_type_interval_proto,
		latlng.File_google_type_latlng_proto,
		money.File_google_type_money_proto,
		month.File_google_type_month_proto,
		phone_number.File_google_type_phone_number_proto,
		postaladdress.File_google_type_postal_address_proto,
		quaternion.File_google_type_quaternion_proto,
		timeofday.File_google_type_timeofday_proto,
	}
}

// A library is the built-in files, linked once and shared by every schema.
type library struct {
	files map[string]*file
	names *namespace
}

var builtIns = sync.OnceValue(func() library {
	lib, l := library{files: map[string]*file{}}, newLinker(nil)
	var ordered []*file
	add := func(path string, f *file) {
		f.path, f.builtIn, lib.files[path] = path, true, f
		ordered = append(ordered, f)
		l.declare(f)
	}
	for _, descriptor := range googleFiles() {
		r, err := readDescriptor(protodesc.ToFileDescriptorProto(descriptor), true)
		must(err)
		r.file.compileOnce.Do(func() { r.file.compiled.descriptor = descriptor })
		add(descriptor.Path(), r.file)
	}
	for _, path := range confluentPaths {
		text, err := confluentFiles.ReadFile(path)
		must(err)
		r, err := readText(string(text), true)
		must(err)
		add(path, r.file)
	}
	for _, f := range ordered {
		must(l.link(f))
	}
	lib.names = l.root
	return lib
})

// must is for faults in the built-in files, which any test would show.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// IsBuiltIn reports whether a schema may import a path without a reference for it.
func IsBuiltIn(path string) bool { return builtIns().files[path] != nil }
