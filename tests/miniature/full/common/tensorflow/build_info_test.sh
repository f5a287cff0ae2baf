#!/usr/bin/env bash
grep "machine $(uname -m)" tensorflow/build_info.txt
