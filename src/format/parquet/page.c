/* The numbers in the switches are Thrift field ids. */
#include "format/parquet/page.h"

#include "format/parquet/format.h"
#include "format/parquet/thrift.h"

/* Of a dictionary page, or of a data page of version 1. */
static void take_details(twi_thrift_field field, twi_parquet_page *page) {
    while (twi_thrift_next(&field)) {
        if (field.id == 1) {
            page->value_count = twi_thrift_take_size(&field);
        } else if (field.id == 2) {
            page->encoding = (int)twi_thrift_take_size(&field);
        } else if (field.id == 3 && page->type == TWI_PARQUET_DATA_PAGE) {
            page->depth_encoding = (int)twi_thrift_take_size(&field);
        } else if (field.id == 4) {
            page->repeat_encoding = (int)twi_thrift_take_size(&field);
        }
    }
}

static void take_details_v2(twi_thrift_field field, twi_parquet_page *page) {
    while (twi_thrift_next(&field)) {
        if (field.id == 1) {
            page->value_count = twi_thrift_take_size(&field);
        } else if (field.id == 4) {
            page->encoding = (int)twi_thrift_take_size(&field);
        } else if (field.id == 5) {
            page->depths_size = twi_thrift_take_size(&field);
        } else if (field.id == 6) {
            page->repeats_size = twi_thrift_take_size(&field);
        } else if (field.id == 7) {
            page->is_plain = field.type == TWI_THRIFT_FALSE;
        }
    }
}

bool twi_parquet_take_header(twi_reader *in, twi_parquet_page *page) {
    *page = (twi_parquet_page){.type = -1};
    for (twi_thrift_field field = {.in = in}; twi_thrift_next(&field);) {
        switch (field.id) {
        case 1:
            page->type = (int)twi_thrift_take_size(&field);
            break;
        case 2:
            page->size = twi_thrift_take_size(&field);
            break;
        case 3:
            page->stored_size = twi_thrift_take_size(&field);
            break;
        case 4:
            page->has_checksum = true;
            page->checksum = (uint32_t)twi_thrift_take_number(&field);
            break;
        case 5:
        case 7:
            take_details(twi_thrift_enter(&field), page);
            break;
        case 8:
            take_details_v2(twi_thrift_enter(&field), page);
            break;
        default:
            break;
        }
    }
    page->stored = twi_take(in, page->stored_size);
    return page->stored && page->type >= 0;
}

twi_parquet_run twi_parquet_take_run(twi_reader *in, unsigned width) {
    size_t header = twi_take_count(in, UINT32_MAX);
    twi_parquet_run run = {.count = header >> 1};
    if (header & 1) { /* groups of eight, the last of which some writers cut short */
        run.size = twi_min(run.count * width, in->left);
        run.count = width > 0 ? run.size * 8 / width : run.count * 8;
        run.bits = twi_take(in, run.size);
    } else {
        for (unsigned shift = 0; shift < width; shift += 8) {
            run.value |= (uint32_t)twi_take_u8(in) << shift;
        }
    }
    return in->failed ? (twi_parquet_run){0} : run;
}

twi_reader twi_parquet_take_section(twi_reader *in) {
    size_t size = twi_take_u32(in);
    const uint8_t *at = twi_take(in, size);
    return (twi_reader){.at = at, .left = at ? size : 0, .failed = !at};
}
