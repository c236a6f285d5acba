#include "tickwood/import.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "fixture.h"
#include "tickwood/interrupt.h"

static const char model[] = "{'components': {'Person': {'name': 'text', 'age': {'type': 'i32', "
                            "'default': 18}, 'wage': 'f64'},"
                            " 'Home': {'x': 'f32'}, 'Work': {'x': 'f32'}, 'Sick': {}, 'Ties': "
                            "{'boss': 'entity', 'friends': 'entity[]'}}}";

static const char clean_rows[] =
    "[{'entity_id':1,'person__name':'Zo\xc3\xab','person__age':30,'person__wage':1234.5},"
    "{'entity_id':2,'person__name':'Al','person__age':-4,'person__wage':0.125}]";

/* Imports into the world in pieces of that size, and leaves the report in `output`. */
static tw_status import_pieces(const void *bytes, size_t size, size_t piece,
                               const tw_import_options *options) {
    tw_import *import;
    uint64_t before = tw_hash(world);
    tw_status status = tw_import_create(world, options, &import);
    for (size_t at = 0; status == TW_OK && at < size; at += piece) {
        status = tw_import_feed(import, (const char *)bytes + at, twi_min(piece, size - at));
    }
    status = status == TW_OK ? tw_import_finish(import) : status;
    if (status == TW_OK && !(options && options->dry_run)) {
        status = tw_import_apply(import, world);
    }
    status = status == TW_OK ? tw_import_report(import, fresh()) : status;
    tw_import_destroy(&import);
    assert_true(status == TW_OK || tw_hash(world) == before);
    return status;
}

static tw_status import_text(const char *text, const tw_import_options *options) {
    assert_ok(start(model, NULL));
    return import_pieces(text, strlen(text), 3, options);
}

TEST(files_as_people_save_them_give_the_clean_result) {
    static const char *const files[] = {
        "person__name,person__age,person__wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
        "\xef\xbb\xbfPerson.name,PERSON.AGE,Person Wage\r\nZo\xc3\xab,30,1234.5\r\nAl,-4,0.125",
        "name,age,wage\rZo\xeb,30,1234.5\rAl,-4,.125\r\x1a",
        "sep=;\nname;age;wage\nZo\xeb;30;1.234,5\nAl;-4;0,125\n",
        "name;age;wage\nZo\xeb;30;1\240234,5\nAl;-4;1,25E-1\n",
        "name\tage\twage\nZo\xc3\xab\t30.0\t1'234.5\nAl\t\342\210\2224\t0.125\n",
        "name;age;wage\nZo\xeb;30;1234,5\nAl;(4);1.25e-1\n",
        "name,age,wage\nZo\xeb,30,1234.5\nAl,4-,0.125\n",
        "name|age|wage\nZo\xc3\xab|+30|1234.5\nAl|-4|0.125\n",
        "\"name\",\"age\",\"wage\"\n\"Zo\xc3\xab\",\"30\",\"1,234.5\"\n\"Al\",\" -4 \",\"0.125\"\n",
        "name,age,wage\nZo\xc3\xab,30,\"1234,5\"\nAl,-4,\"0,125\"\n",
        "\"Staff\" list\n,,\n\nname,age,wage,,\n\nZo\xc3\xab,30,1234.5,,\n,,,,\nAl,-4,0.125\n \n",
        " name , age , wage\xc2\xa0\n Zo\xc3\xab , 30 ,1234.5\n \"Al\" ,-4, 0.125 \n",
        ",name,age,wage\n0,Zo\xc3\xab,30,1234.5\n1,Al,-4,0.125\n",
        ",name,age,wage\n7,Zo\xc3\xab,30,1234.5\n2,Al,-4,0.125\n",
        "\"\",name,age,wage\nfirst,Zo\xc3\xab,30,1234.5\nsecond,Al,-4,0.125\n",
        ("Unnamed: 0.1,Unnamed: 0,name,age,wage,Unnamed: 5\n0,4,Zo\xc3\xab,30,1234.5,\n"
         "1,9,Al,-4,0.125,\n"),
        "\"[name]\",[Person.age],[wage]\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
        "# made today\n# name,age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
        "# name,age,wage\n# text,years,euros\nname,age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
        "Age,,\nby name,,\nname,Survey,\nname,age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
        "name,age,wage\nZo\xc3\xab,30,1234.5\n\xef\xbb\xbfname,age,wage\nAl,-4,0.125\n",
    };
    for (size_t i = 0; i < TWI_LENGTH(files); i++) {
        assert_ok(import_text(files[i], NULL));
        assert_string_equal(all_rows(), json(clean_rows));
    }
}

TEST(wide_encodings_are_read_with_or_without_a_mark) {
    static const uint32_t text[] = U"\ufeffname\n\u00e9\u20ac\U0001f600\n";
    for (int form = 0; form < 8; form++) {
        size_t width = form & 1 ? 4 : 2;
        tw_bytes file = {0};
        twi_writer writer = {.bytes = &file};
        for (const uint32_t *code = text + (form >> 2); *code; code++) {
            bool is_pair = width == 2 && *code > 0xffff;
            uint32_t units[] = {is_pair ? 0xd7c0 + (*code >> 10) : *code, 0xdc00 | (*code & 0x3ff)};
            for (size_t i = 0; i < width << is_pair; i++) {
                twi_put_u8(&writer, (uint8_t)(units[i / width] >>
                                              8 * (form & 2 ? width - 1 - i % width : i % width)));
            }
        }
        assert_ok(start(model, NULL));
        assert_fails(import_pieces(file.data, file.size - 1, 1, NULL), TW_INVALID,
                     "middle of a UTF-");
        assert_ok(import_pieces(file.data, file.size, 1, NULL));
        all_rows();
        assert_mentions("'\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80'");
        tw_bytes_free(&file);
    }
}

TEST(a_named_encoding_is_read_and_its_bad_bytes_are_placed) {
    static const char *const cases[][3] = {
        {"CP1251", "name\n\xc0\xed\xed\xe0\n", "'\xd0\x90\xd0\xbd\xd0\xbd\xd0\xb0'"},
        {"SHIFT_JIS", "name|age\n\x83\x7c|1\n", "'\xe3\x83\x9d'"}, /* it ends in the delimiter */
        {"CP1255", "name\n\xe0", "'\xd7\x90'"},                    /* iconv holds it back */
        {"utf8", "\xef\xbb\xbf\"name\"\nAl\n", "'Al'"},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        assert_ok(import_text(cases[i][1], &(tw_import_options){.encoding = cases[i][0]}));
        assert_mentions(cases[i][0]);
        all_rows();
        assert_mentions(cases[i][2]);
    }
    assert_fails(import_text("age,name\n1,a\n2,\x98\n", &(tw_import_options){.encoding = "CP1251"}),
                 TW_INVALID, "row 3, column 2 (name): the text is not CP1251");
    assert_fails(import_text("name\n\xe9\n", &(tw_import_options){.encoding = "UTF-8"}), TW_INVALID,
                 "row 2, column 1 (name): the text is not UTF-8");
    assert_fails(import_text("name\n\xe9\x81\n", NULL), TW_INVALID,
                 "row 2, column 1 (name): the text is not Windows-1252");
    static const char *const unknown[] = {"", "klingon", "UTF-8//IGNORE"};
    for (size_t i = 0; i < TWI_LENGTH(unknown); i++) {
        assert_fails(import_text("name\n", &(tw_import_options){.encoding = unknown[i]}),
                     TW_INVALID, "there is no encoding");
    }
}

TEST(a_doubtful_file_is_refused_with_its_cause_and_place) {
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"PK\3\4abc", "a workbook"},
        {"name,agee\n",
         "row 1, column 2: the world has no column 'agee' (did you mean person__age?)"},
        {"1,2\n3,4\n", "row 1, column 1: the world has no column '1'"},
        {"x\n1\n", "could be home__x or another"},
        {"age,Person.age\n", "repeats column 1"},
        {"title\nname,age\nAl,1\n\nBo,old\n", "row 5, column 2 (age): 'old' is not a number"},
        {"age\n1.5\n", "not a whole number"},
        {"age\n2147483648\n", "out of range for i32"},
        {"home.x\n1e39\n", "out of range for f32"},
        {"wage\n5%\n", "not a number"},
        {"sick\nmaybe\n", "not true or false"},
        {"friends\n1 2\n", "expected a list"},
        {"name,age\nAl\n", "row 2, column 2 (age): the row ends after 1"},
        {"name,wage\nAl,1,5\n", "row 2, column 3: the row has 3 cells"},
        {"name,age\nAl,1\nGrand Total:,1\n\n", "row 3, column 1: the last row looks like totals"},
        {",,name,age\n,,Al,1\n,,Total,1\n", "row 3, column 3: the last row looks like totals"},
        {"name,\nAl,7\n", "under no header"},
        {"name,age\n\"Al,1\nBo,2\n", "row 2, column 1 (name): a quote opens here"},
        {"name,age\n\"Al\"f,1\n", "follows the closing quote"},
        {"name;wage\nAl;1.234\n",
         "row 2, column 2 (wage): the '.' in 1.234 may mark decimals or thousands"},
        {"name,wage\nAl,\"1,234\"\n", "--decimal"},
        {"name;wage\nAl;1,5\nBo;2.5\n", "row 3, column 2 (wage): 2.5 has the decimal mark '.'"},
        {"name;wage\nAl;1,5\nBo;12.34.5\n", "not a number"},
        {"name\nZo\xc3\xab\nZo\xeb\n", "row 3, column 1 (name): the text is not UTF-8"},
        {"name,age\nAl,3\nBo,4\nname,age,wage\nDi,6,1.5\n", "rows 1 and 4 both look like headers"},
        {"age\n3\nage,wage\n6,1.5\n", "rows 1 and 3 both look like headers"},
        {"name;age\nAl;3\n\nname,age,wage\nDi,6,1.5\n", "rows 1 and 4 both look like headers"},
        {"name,age,wage\nDi,6,1.5\nname,age\nAl,3\n", "row 3 is another header than row 1"},
        {"name,age\nAl,3\nage,name\n4,Bo\n", "row 3 is another header than row 1"},
        {"name,wage\na,1.234\nb,\"2,5\"\nc,3.125\n",
         "row 2, column 2 (wage): the '.' in 1.234 may mark decimals, but 2,5 in row 3 has"},
        {"name\twage\nb\t2,5\na\t1.234\n", "in 1.234 may mark decimals, but 2,5 in row 2 has"},
        {"name;wage\na;1,234\nb;2.5\n", "in 1,234 may mark decimals, but 2.5 in row 3 has"},
        {"age,wage\n1.000,\"2,5\"\n", "in 1.000 may mark decimals, but 2,5 in row 2 has"},
        {"name,wage\na,1.5\nb,\"2,5\"\n", "as in 1.5 in row 2"},
        {"age wage\n31 2.5\n", "if spaces separate the cells, use --delimiter space"},
        {"0 1 2\n1 2 3\n", "--delimiter space, and for a file without a header, --no-header"},
        {"0,1\n1,2\n", "use --no-header and --map column1=COLUMN"},
        {"age^wage\n31^2.5\n", "or to split it, --delimiter"},
        {"state,east\nSick,3\n", "row 1, column 1: the cells under 'state' name components"},
        {"entity_id,age,is_active\n1,5,gone\n",
         "column 3 (is_active): 'gone' is not true or false"},
        {"tick,entity_id,age\n1,1,5\n2,1,6\n",
         "row 3, column 1 (tick): the file holds ticks 1 and 2"},
        {"entity_id,boss\n1,0\n1,0\n", "two rows have the entity_id 1"},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_status status = import_text(cases[i][0], NULL);
        assert_fails(status, TW_INVALID, json(cases[i][1]));
    }
}

TEST(the_decimal_mark_comes_from_other_numbers_or_the_option) {
    assert_ok(import_text("age;wage\n1.000;1.234\n2;0,5\n", NULL));
    assert_true(metric(world, "sum(person.age + person.wage)") == 2236.5);
    assert_ok(import_text("age,wage\n\"1,000\",1.125\n", NULL));
    assert_true(metric(world, "sum(person.age + person.wage)") == 1001.125);
    assert_ok(import_text("wage\n1,125\n", &(tw_import_options){.decimal = ','}));
    assert_true(metric(world, "sum(person.wage)") == 1.125);
}

TEST(thousands_are_read_where_the_file_leaves_no_doubt_and_the_report_says_so) {
    static const char *const files[] = {
        "age;wage\n1;1.234\n2;0,5\n",
        "age,wage\n1,\"1,234\"\n2,0.5\n",
        "age,wage\n1,1.234\n2,\"0,5\"\n3,\"5.000,5\"\n",
        "age\twage\n1\t1.234\n2\t1.000.000\n",
    };
    for (size_t i = 0; i < TWI_LENGTH(files); i++) {
        assert_ok(import_text(files[i], NULL));
        assert_mentions("234, in row 2, as thousands");
        assert_true(metric(world, "max(person.wage where person.age == 1)") == 1234);
    }
    assert_ok(import_text("wage\n1.234\n\"2,5\"\n", &(tw_import_options){.decimal = ','}));
    assert_mentions("'notes':[]");
    assert_true(metric(world, "sum(person.wage)") == 1236.5);
}

TEST(options_settle_what_a_file_leaves_open) {
    const char *by_place[] = {"column1=name", "Column 2=age", "column3=wage"};
    const struct {
        const char *file;
        tw_import_options options;
    } cases[] = {
        {"name age wage\nZo\xc3\xab 30 1234.5\nAl -4 0.125\n", {.delimiter = ' '}},
        {"# name  age   wage \n  Zo\xc3\xab   30 1234.5\n  \"Al\" -4  0.125  \n",
         {.delimiter = ' '}},
        {"name:age:wage\nZo\xc3\xab:30:1234.5\nAl:-4:0.125\n", {.delimiter = ':'}},
        {"name,age,wage,sick\nOld,1,2,no\nname,age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
         {.header_row = 3}},
        {"\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
         {.no_header = true, .map = by_place, .map_count = 3}},
        {"Staff\nZo\xc3\xab;30;1234,5\nAl;-4;0,125\n",
         {.no_header = true, .header_row = 2, .decimal = ',', .map = by_place, .map_count = 3}},
        {"\"\",age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n", {.map = by_place, .map_count = 1}},
        {"name,wage,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n",
         {.map = by_place + 1, .map_count = 1}},
        {"name,age,wage\nZo\xc3\xab,30,1234.5\nAl,-4,0.125\n", {.keep_last_row = true}},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        assert_ok(import_text(cases[i].file, &cases[i].options));
        assert_string_equal(all_rows(), json(clean_rows));
    }

    assert_fails(import_text("name,age\nAl,3\nAverage,4\n", NULL), TW_INVALID, "--keep-last-row");
    assert_ok(
        import_text("name,age\nAl,3\nAverage,4\n", &(tw_import_options){.keep_last_row = true}));
    assert_non_null(strstr(entity_text(2), "Average"));

    /* A header that is spelt as a place is still a header. */
    assert_ok(
        import_text("age,column1\n3,Al\n", &(tw_import_options){.map = by_place, .map_count = 1}));
    assert_non_null(strstr(entity_text(1), "\"Al\",\"age\":3"));

    assert_fails(import_text("1,5;2,5\n", &(tw_import_options){.no_header = true}), TW_INVALID,
                 "row 1 could be split in two ways; use --delimiter");
    assert_fails(
        import_text("a,1\n",
                    &(tw_import_options){.no_header = true, .map = by_place, .map_count = 1}),
        TW_INVALID, "row 1, column 2: the value is under no header; use --map column2=");
    assert_fails(import_text("name age wage\nAl  3 \n", &(tw_import_options){.delimiter = ' '}),
                 TW_INVALID, "row 2, column 3 (wage): the row ends after 2");
    assert_fails(import_text("age\n1\n", &(tw_import_options){.header_row = 9}), TW_INVALID,
                 "row 9 is empty");
    assert_fails(import_text("age\n1\n", &(tw_import_options){.delimiter = '"'}), TW_INVALID,
                 "the delimiter must be");
}

TEST(the_report_has_a_word_for_all_that_was_left_out_or_assumed) {
    static const char *const cases[][2] = {
        {"name,age\nAl,3\n", "'notes':[]"},
        {"name\n\xc0\xed\xed\xe0\n", "not UTF-8, so it was read as Windows-1252"},
        {"Staff\n\nAl,3\nname,age\nBo,4\n", "Took row 4 for the header, and passed over 2 rows"},
        {",age\n0,31\n5,34\n", "'passed_over':['column1'],'notes':['Passed over the index"},
        {",age\n,31\n", "'passed_over':[],'notes':[]"},
        {"age\n1\n\nage\n2\n", "['Skipped 1 row with no data.','Skipped 1 repeat of the header.']"},
        {"entity_id,age,is_active\n10,3,true\n11,4,false\n",
         "have values.','Skipped 1 row whose is_active is false.']"},
        {"age,wage,sick\nNaN,NaN,nan\n", "2 blank cells took the default: person__age=1 sick=1"},
        {"wage\n1.234\n", "such as 1.234, in row 2, with a decimal point"},
    };
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        assert_ok(import_text(cases[i][0], NULL));
        assert_mentions(cases[i][1]);
    }
    assert_ok(import_text("name\n'-1\n", NULL));
    assert_mentions("Removed from 1 cell the apostrophe");
    static const char export[] = "entity_id,boss\n7,1\n";
    assert_ok(import_pieces(export, sizeof export - 1, 9, NULL));
    assert_mentions("Kept 1 reference to entities that are not in the file");
}

TEST(a_csv_file_may_start_as_parquet_does) {
    const char *headers[] = {"PARENT", "PAR1"};
    tw_import_options options = {.ignore = headers, .ignore_count = 1};
    assert_ok(import_text("PARENT,age\nx,3\n", &options));
    assert_mentions("'rows':1");
    options.ignore++;
    assert_ok(import_text("PAR1\tage\nx\t3\n", &options));
    assert_mentions("'format':'csv'");
}

static bool has_run_out(void *left) {
    return (*(int *)left)-- <= 0;
}

TEST(an_import_that_is_stopped_at_any_point_adds_nothing) {
    enum { ROWS = 12000 };
    tw_bytes file = {0};
    twi_writer writer = {.bytes = &file};
    twi_print(&writer, "entity_id,age,boss\n");
    for (int i = 1; i <= ROWS; i++) {
        twi_print(&writer, "%d,1,%d\n", i, i / 2);
    }
    assert_ok(start(model, NULL));
    int allowed = 0;
    for (tw_status status = TW_STOPPED; status != TW_OK; allowed++) {
        int left = allowed;
        tw_interrupt outer;
        tw_set_interrupt(&(tw_interrupt){has_run_out, &left}, &outer);
        status = import_pieces(file.data, file.size, file.size, NULL);
        tw_set_interrupt(&outer, NULL);
        assert_true(status == TW_OK || status == TW_STOPPED);
    }
    assert_in_range(allowed, 9, 40);
    assert_int_equal(tw_entity_count(world), ROWS);
    tw_bytes_free(&file);
}

TEST(options_choose_columns_and_blanks_are_counted) {
    const char *file = "Years,note,x,sick,wage\n,a,1,yes,N/A\n\n40,b,2,,3\n";
    tw_import_options options = {.map = (const char *[]){"years=person.age", "x=work__x"},
                                 .map_count = 2,
                                 .ignore = (const char *[]){"Note"},
                                 .ignore_count = 1,
                                 .with = (const char *[]){"Home"},
                                 .with_count = 1};
    assert_ok(import_text(file, &options));
    assert_written(
        "{'rows':2,'dry_run':false,'components':['Home','Person','Work','Sick'],'columns':{'Years':"
        "'person__age','x':'work__x','sick':'sick','wage':'person__wage'},'ignored':['note'],'"
        "blank_cells':3,"
        "'blanks':{'person__age':1,'sick':1,'person__wage':1},'skipped_rows':1,'header_row':1,'"
        "encoding':'UTF-8',"
        "'delimiter':',','decimal':'.','cleared_references':0,'first_entity':1,'last_entity':2,"
        "'format':'csv','passed_over':[],'notes':['Skipped 1 row with no data.','3 blank cells "
        "took "
        "the default: person__age=1 sick=1 person__wage=1','Ignored: note']}");
    assert_string_equal(
        entity_text(1),
        json("{'Home':{'x':0},'Person':{'name':'','age':18,'wage':0},'Sick':{},'Work':{'x':1}}"));
    assert_null(strstr(entity_text(2), "Sick"));

    options.dry_run = true;
    assert_ok(import_text(file, &options));
    assert_mentions("'rows':2,'dry_run':true");
    assert_int_equal(tw_entity_count(world), 0);
    assert_fails(import_text("years,x,notes\n", &options), TW_INVALID, "notes");
    assert_fails(import_text("years,x\n", &options), TW_INVALID,
                 "--ignore: there is no header \"Note\"");
    options.with = (const char *[]){"Hom"};
    assert_fails(import_text(file, &options), TW_INVALID, "did you mean \"Home\"");
}

TEST(an_export_comes_back_with_its_components_and_references) {
    assert_ok(import_text(
        "tick,entity_id,is_active,person__name,person__age,sick,ties__boss,ties__friends\n"
        "4,20,true,'=1+1,7,true,,\n"
        "4,25,false,gone,1,false,,\n"
        "4,30,true,,,false,20,\"[30,1,20]\"\n"
        "4,31,true,\"''a \"\"b\"\",\r\n \",1,false,,\n",
        NULL));
    assert_mentions("'blank_cells':0");
    assert_mentions("'cleared_references':1");
    assert_string_equal(entity_text(1),
                        json("{'Person':{'name':'=1+1','age':7,'wage':0},'Sick':{}}"));
    assert_string_equal(entity_text(2), json("{'Ties':{'boss':1,'friends':[2,0,1]}}"));
    assert_non_null(strstr(entity_text(3), "\"'a \\\"b\\\",\\u000d\\n \""));
}

/* Long enough to pass the sample and several batches, so that pieces end in every kind of place. */
TEST(where_the_pieces_are_cut_makes_no_difference) {
    enum { ROWS = 20000 };
    tw_bytes file = {0};
    twi_writer writer = {.bytes = &file};
    twi_print(&writer, "name;age;wage\r\n");
    for (int i = 0; i < ROWS; i++) {
        twi_print(&writer, "\"a;\"\"\r\n%d\";%d;%d,5\r\n", i % 7, i, i % 2);
    }
    uint64_t hash = 0;
    for (size_t piece = 1; piece < file.size * 100; piece = piece * 97 + 2) {
        assert_ok(start(model, NULL));
        assert_ok(import_pieces(file.data, file.size, piece, NULL));
        assert_mentions("'skipped_rows':0");
        assert_true(metric(world, "sum(person.age + person.wage)") == ROWS * (ROWS + 1.0) / 2);
        assert_non_null(strstr(entity_text(ROWS), "\"a;\\\"\\n0\""));
        assert_true(piece == 1 || tw_hash(world) == hash);
        hash = tw_hash(world);
    }
    assert_fails(import_pieces(file.data, file.size, 4096, &(tw_import_options){.max_size = 9999}),
                 TW_LIMIT, "9999 bytes");
    twi_print(&writer, "a;b;c");
    assert_fails(import_pieces(file.data, file.size, 1, NULL), TW_INVALID, "row 20002, column 2");
    tw_bytes_free(&file);
}

TEST(a_cell_that_never_ends_is_refused_while_it_arrives) {
    assert_ok(start(model, NULL));
    tw_import *import;
    char filler[4096];
    memset(filler, 'a', sizeof filler);
    assert_ok(tw_import_create(world, &(tw_import_options){.max_cell = 500000}, &import));
    tw_status status = tw_import_feed(import, "name\n\"", 6);
    for (int i = 0; i < 300 && status == TW_OK; i++) {
        status = tw_import_feed(import, filler, sizeof filler);
    }
    assert_fails(status, TW_LIMIT, "row 2, column 1 (name): a cell may have at most 500000");
    assert_fails(tw_import_finish(import), TW_INVALID, "failed");
    assert_fails(tw_import_apply(import, world), TW_INVALID, "finished");
    tw_import_destroy(&import);
}

TEST(damaged_files_are_read_or_refused_whole) {
    static const char original[] =
        "entity_id,name,wage,friends,sick\n1,\"a\"\"b\",\"1,5\",[2],y\n2,\xe9,3,\"[1,1]\",\n";
    static const char noise[] = "\",;\t\r\n .-'[]\xff\xa0\xc2"
                                "1e";
    tw_rng rng = tw_rng_for(3, 0);
    size_t accepted = 0;
    assert_ok(start(model, NULL));
    for (int round = 0; round < 1500; round++) {
        char file[sizeof original];
        memcpy(file, original, sizeof file);
        for (int i = 0; i <= round % 3; i++) {
            file[tw_random_below(&rng, sizeof file)] = noise[tw_random_below(&rng, sizeof noise)];
        }
        tw_status status = import_pieces(file, sizeof file - 1 - round % 4, 16, NULL);
        assert_true(status == TW_OK || status == TW_INVALID);
        accepted += status == TW_OK;
    }
    assert_in_range(accepted, 10, 1400);
}

static void *allocate_some(void *user, size_t size, size_t align) {
    void *memory = NULL;
    return (*(long *)user)-- != 0 && posix_memalign(&memory, twi_max(align, 16), size) == 0 ? memory
                                                                                            : NULL;
}

static void release(void *user, void *memory, size_t size) {
    (void)user, (void)size;
    free(memory);
}

TEST(running_out_of_memory_changes_nothing) {
    static const char file[] = "entity_id,name,boss,friends\n5,Al,,\n6,\"B\"\"o\",5,[5]\n";
    long left;
    tw_status status = TW_NO_MEMORY;
    for (long allowed = 0; status != TW_OK; allowed++) {
        left = -1;
        tw_destroy(&world);
        assert_ok(
            tw_create(&(tw_world_options){.allocator = {allocate_some, release, &left}}, &world));
        assert_ok(tw_start_model_file(world, library, json(model), strlen(model), NULL));
        tw_hash(world);
        left = allowed;
        status = import_pieces(file, sizeof file - 1, 9, NULL);
        assert_true(status == TW_OK || status == TW_NO_MEMORY);
    }
    assert_int_equal(tw_entity_count(world), 2);
    tw_destroy(&world);
}

TEST(a_repeated_header_shows_no_decimal_mark) {
    assert_ok(
        import_text("Person.age;Person.wage\n1;1,234\nPerson.age;Person.wage\n2;2\n3;0,5\n", NULL));
    assert_true(metric(world, "max(person.wage where person.age == 1)") == 1.234);
    assert_fails(import_text("Person.age;Person.wage\n1;1,234\nPerson.age;Person.wage\n", NULL),
                 TW_INVALID, "decimals or thousands");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(files_as_people_save_them_give_the_clean_result),
        WITH_WORLD(wide_encodings_are_read_with_or_without_a_mark),
        WITH_WORLD(a_named_encoding_is_read_and_its_bad_bytes_are_placed),
        WITH_WORLD(a_doubtful_file_is_refused_with_its_cause_and_place),
        WITH_WORLD(the_decimal_mark_comes_from_other_numbers_or_the_option),
        WITH_WORLD(thousands_are_read_where_the_file_leaves_no_doubt_and_the_report_says_so),
        WITH_WORLD(options_settle_what_a_file_leaves_open),
        WITH_WORLD(the_report_has_a_word_for_all_that_was_left_out_or_assumed),
        WITH_WORLD(a_csv_file_may_start_as_parquet_does),
        WITH_WORLD(an_import_that_is_stopped_at_any_point_adds_nothing),
        WITH_WORLD(options_choose_columns_and_blanks_are_counted),
        WITH_WORLD(an_export_comes_back_with_its_components_and_references),
        WITH_WORLD(where_the_pieces_are_cut_makes_no_difference),
        WITH_WORLD(a_cell_that_never_ends_is_refused_while_it_arrives),
        WITH_WORLD(damaged_files_are_read_or_refused_whole),
        WITH_WORLD(running_out_of_memory_changes_nothing),
        WITH_WORLD(a_repeated_header_shows_no_decimal_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
