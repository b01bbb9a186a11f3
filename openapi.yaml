info:
  description: POST a table, get a linear classifier.
  title: Halfspace
  version: 0.1.0
security:
- {}
- bearer: []
- basic: []
paths:
  /datasets:
    post:
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Upload a table
      description: 'Delimited text, JSON, JSON Lines, Parquet, xlsx, xls, ods, ARFF or LIBSVM. It may
        be

        compressed, or in a zip or tar archive.'
      tags:
      - datasets
      parameters:
      - in: query
        name: format
        description: The file's format; csv is any delimited text.
        schema:
          type: string
          enum:
          - parquet
          - ods
          - xlsx
          - xls
          - jsonl
          - json
          - arff
          - libsvm
          - csv
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: delimiter
        description: One character, or comma, semicolon, tab, bar or whitespace.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: encoding
        description: Such as cp1252. A byte-order mark overrides it.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: member
        description: The file to read from a zip or tar archive.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: dates
        description: Whether 01/02/2024 has the day (dmy) or the month (mdy) first.
        schema:
          type: string
          enum:
          - dmy
          - mdy
        required: false
      - in: query
        name: name
        description: By default, the file's own name.
        schema:
          type: string
          minLength: 1
          maxLength: 255
        required: false
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          maxLength: 255
        description: For 24 hours, a repeat with the same key returns what the first request made.
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
      operationId: upload_dataset
    get:
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: after
        description: The `next` of the page before.
        schema:
          type: string
          pattern: ^[0-9]{1,18}(?!\n)$
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetPage'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: List datasets
      tags:
      - datasets
      operationId: list_datasets
  /datasets/{id}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Describe a dataset
      tags:
      - datasets
      operationId: get_dataset
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Delete a dataset
      description: Refused while a queued or running job uses it. Its models live on.
      tags:
      - datasets
      operationId: delete_dataset
  /datasets/{id}/rows:
    get:
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 20
          minimum: 1
          maximum: 100
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Preview the first rows, as they were read
      tags:
      - datasets
      operationId: preview_dataset
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /jobs:
    post:
      parameters:
      - in: query
        name: wait
        description: Answer as soon as the job ends, or after this many seconds (50 at most).
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          maxLength: 255
        description: For 24 hours, a repeat with the same key returns what the first request made.
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobSpec'
            example:
              dataset: ds_ID_OF_IRIS_CSV
              label: species
              name: iris
      summary: Train a model
      description: Whatever can be known to be wrong is refused here, with 422.
      tags:
      - jobs
      operationId: create_job
    get:
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: after
        description: The `next` of the page before.
        schema:
          type: string
          pattern: ^[0-9]{1,18}(?!\n)$
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: List jobs
      tags:
      - jobs
      operationId: list_jobs
  /jobs/{id}:
    get:
      parameters:
      - in: query
        name: wait
        description: Answer as soon as the job ends, or after this many seconds (50 at most).
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Show a job, or wait for it
      tags:
      - jobs
      operationId: get_job
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Delete a job that has ended
      description: Its model and that model's history live on.
      tags:
      - jobs
      operationId: delete_job
  /jobs/{id}/cancel:
    post:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Cancel a queued or running job
      tags:
      - jobs
      operationId: cancel_job
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /jobs/{id}/history:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/History'
            text/csv:
              schema:
                type: string
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The final fit's history so far
      tags:
      - jobs
      operationId: get_job_history
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /solvers:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required:
                - items
                - next
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Describe every solver and its options
      tags:
      - jobs
      operationId: list_solvers
  /models:
    get:
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: after
        description: The `next` of the page before.
        schema:
          type: string
          pattern: ^[0-9]{1,18}(?!\n)$
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelSummaryPage'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: List models, without their weights
      tags:
      - models
      operationId: list_models
    post:
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelDetail'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Import a model that another instance exported as JSON
      tags:
      - models
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ExportedModel'
            example:
              format: halfspace-model
              version: 1
              classes:
              - other
              - setosa
              positive: setosa
              encoder:
                label: species
                inputs:
                - name: petal_length
                  type: number
                columns:
                - name: petal_length
                  kind: number
                  fill: 3.8
                  centre: 0
                  scale: 1
                  levels: []
                  decimal: null
                  unit: ''
                  order: null
                ignored: []
                degree: 1
                sparse: false
                indexes: null
                file_columns:
                - petal_length
                - species
              weights:
              - - -4
              bias:
              - 10
              temperature: 1
              training:
                solver: logistic
                stop: converged
              validation: null
              importance: []
              notes: []
      operationId: import_model
  /models/{ref}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelDetail'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Show a model, with its weights
      tags:
      - models
      operationId: get_model
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Delete a model
      description: Refused while a name points at it.
      tags:
      - models
      operationId: delete_model
  /models/{ref}/history:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/History'
            text/csv:
              schema:
                type: string
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: How the model's fit went
      tags:
      - models
      operationId: get_model_history
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /models/{ref}/effects:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Effects'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: What each input does to the score
      tags:
      - models
      operationId: get_effects
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /models/{ref}/export:
    get:
      parameters:
      - in: query
        name: format
        schema:
          type: string
          default: json
          enum:
          - json
          - onnx
          - sql
        required: false
      - in: query
        name: echo
        description: 'For `sql`: columns of the table to give too, such as its key.'
        schema:
          type: array
          items:
            type: string
            minLength: 1
        required: false
        explode: true
        style: form
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ExportedModel'
            application/sql:
              schema:
                type: string
            application/octet-stream:
              schema:
                type: string
                format: binary
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Export a model as self-contained JSON, or as ONNX or SQL with its preprocessing
      tags:
      - models
      operationId: export_model
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /models/{ref}/plots/{plot}.{format}:
    get:
      parameters:
      - in: query
        name: compare
        description: 'For `convergence`: other jobs or models to overlay, separated by commas.'
        schema:
          type: array
          maxItems: 8
          items:
            type: string
        required: false
        explode: false
        style: form
      - in: query
        name: update
        description: 'For `update`: which of the trace, from 1. 0 is the start.'
        schema:
          type: integer
          default: 0
          minimum: 0
        required: false
      - in: query
        name: x
        description: 'For `regions` and `update`: a numeric input.'
        schema:
          type: string
        required: false
      - in: query
        name: y
        description: Another, with `x`.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Draw a model
      tags:
      - plots
      operationId: plot_model
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: plot
      required: true
      schema:
        type: string
        enum:
        - convergence
        - regions
        - update
        - path
        - weights
        - effects
        - confusion
        - gains
        - calibration
    - in: path
      name: format
      required: true
      schema:
        type: string
        enum:
        - svg
        - png
  /jobs/{id}/plots/certificate.{format}:
    get:
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Draw the rows that prove that no hyperplane splits a job's classes
      tags:
      - plots
      operationId: plot_certificate
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: format
      required: true
      schema:
        type: string
        enum:
        - svg
        - png
  /models/{ref}/evaluate:
    post:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Score a model on labelled rows
      description: 'Send a file that has the label, or `{"dataset": id}`. Nothing is trained or stored.'
      tags:
      - monitoring
      parameters:
      - in: query
        name: format
        description: The file's format; csv is any delimited text.
        schema:
          type: string
          enum:
          - parquet
          - ods
          - xlsx
          - xls
          - jsonl
          - json
          - arff
          - libsvm
          - csv
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: delimiter
        description: One character, or comma, semicolon, tab, bar or whitespace.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: encoding
        description: Such as cp1252. A byte-order mark overrides it.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: member
        description: The file to read from a zip or tar archive.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: dates
        description: Whether 01/02/2024 has the day (dmy) or the month (mdy) first.
        schema:
          type: string
          enum:
          - dmy
          - mdy
        required: false
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluateRequest'
            example:
              dataset: ds_ID_OF_IRIS_CSV
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
      operationId: evaluate_model
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /models/{ref}/drift:
    get:
      parameters:
      - in: query
        name: hours
        description: The window. It starts at the whole hour before.
        schema:
          type: number
          default: 24.0
          minimum: 0.0
          maximum: 720.0
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LiveDrift'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: How far the rows of recent predictions are from those of training
      tags:
      - monitoring
      operationId: get_drift
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /names:
    get:
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: after
        description: The `next` of the page before.
        schema:
          type: string
          pattern: ^[0-9]{1,18}(?!\n)$
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NamePage'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: List names
      tags:
      - names
      operationId: list_names
  /names/{name}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Name'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Show a name's model and its earlier ones
      tags:
      - names
      operationId: get_name
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
    put:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Name'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NameMove'
            example:
              model: mdl_ID_OF_A_MODEL
      summary: Promote or roll back
      description: Once this has answered, no prediction uses the name's earlier model.
      tags:
      - names
      operationId: move_name
    delete:
      responses:
        '204':
          description: No Content
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Delete a name; its models stay
      tags:
      - names
      operationId: delete_name
  /predict:
    post:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Prediction'
            text/csv:
              schema:
                type: string
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Classify rows
      description: Send JSON with `model` and `rows` and no query, or a file with its options in the query.
      tags:
      - predictions
      parameters:
      - in: query
        name: format
        description: The file's format; csv is any delimited text.
        schema:
          type: string
          enum:
          - parquet
          - ods
          - xlsx
          - xls
          - jsonl
          - json
          - arff
          - libsvm
          - csv
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: delimiter
        description: One character, or comma, semicolon, tab, bar or whitespace.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: encoding
        description: Such as cp1252. A byte-order mark overrides it.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: member
        description: The file to read from a zip or tar archive.
        schema:
          type: string
          minLength: 1
          maxLength: 200
        required: false
      - in: query
        name: dates
        description: Whether 01/02/2024 has the day (dmy) or the month (mdy) first.
        schema:
          type: string
          enum:
          - dmy
          - mdy
        required: false
      - in: query
        name: model
        description: An id or a name.
        schema:
          type: string
          minLength: 1
          maxLength: 64
        required: false
      - in: query
        name: include
        schema:
          type: array
          items:
            type: string
            enum:
            - scores
            - distances
            - contributions
            - reasons
            - words
        required: false
        explode: true
        style: form
      - in: query
        name: threshold
        description: For two classes, the probability from which the label is the positive one. It overrides
          the model's decision.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: probabilities
        description: false leaves them out, for labels alone.
        schema:
          type: boolean
        required: false
      - in: query
        name: top
        description: Give this many likeliest classes, in place of every probability.
        schema:
          type: integer
          minimum: 1
        required: false
      - in: query
        name: echo
        description: Columns to return as they came.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictRequest'
            example:
              model: iris
              rows:
              - - 5.1
                - 3.5
                - 1.4
                - 0.2
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
      operationId: predict_rows
  /v2:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Server metadata
      tags:
      - predictions
      operationId: server_metadata
  /v2/health/live:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The server is live
      tags:
      - predictions
      security: []
      operationId: server_live
  /v2/health/ready:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The server is ready to answer from its cached models
      tags:
      - predictions
      security: []
      operationId: server_ready
  /v2/models/{ref}/versions/{version}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Model metadata
      tags:
      - predictions
      operationId: model_metadata_version
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: version
      required: true
      schema:
        type: string
        minLength: 1
  /v2/models/{ref}:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Model metadata
      tags:
      - predictions
      operationId: model_metadata
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /v2/models/{ref}/versions/{version}/ready:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The model is ready
      tags:
      - predictions
      operationId: model_ready_version
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: version
      required: true
      schema:
        type: string
        minLength: 1
  /v2/models/{ref}/ready:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The model is ready
      tags:
      - predictions
      operationId: model_ready
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /v2/models/{ref}/versions/{version}/infer:
    post:
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                required:
                - outputs
                properties:
                  outputs:
                    type: array
                    items:
                      type: object
                      required:
                      - name
                      - shape
                      - datatype
                      properties:
                        name:
                          type: string
                        shape:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                        datatype:
                          type: string
                        data:
                          type: array
                          items: {}
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: OK
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Classify one `[rows, inputs]` tensor, or one tensor per column
      tags:
      - predictions
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required:
              - inputs
              properties:
                inputs:
                  type: array
                  items:
                    type: object
                    required:
                    - name
                    - shape
                    - datatype
                    properties:
                      name:
                        type: string
                      shape:
                        type: array
                        items:
                          type: integer
                          minimum: 0
                      datatype:
                        type: string
                      data:
                        type: array
                        items: {}
            example:
              inputs:
              - name: rows
                shape:
                - 1
                - 4
                datatype: FP64
                data:
                - 5.1
                - 3.5
                - 1.4
                - 0.2
          application/octet-stream:
            schema:
              type: string
              format: binary
        required: true
      operationId: infer_version
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
    - in: path
      name: version
      required: true
      schema:
        type: string
        minLength: 1
  /v2/models/{ref}/infer:
    post:
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                required:
                - outputs
                properties:
                  outputs:
                    type: array
                    items:
                      type: object
                      required:
                      - name
                      - shape
                      - datatype
                      properties:
                        name:
                          type: string
                        shape:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                        datatype:
                          type: string
                        data:
                          type: array
                          items: {}
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: OK
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Classify one `[rows, inputs]` tensor, or one tensor per column
      tags:
      - predictions
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required:
              - inputs
              properties:
                inputs:
                  type: array
                  items:
                    type: object
                    required:
                    - name
                    - shape
                    - datatype
                    properties:
                      name:
                        type: string
                      shape:
                        type: array
                        items:
                          type: integer
                          minimum: 0
                      datatype:
                        type: string
                      data:
                        type: array
                        items: {}
            example:
              inputs:
              - name: rows
                shape:
                - 1
                - 4
                datatype: FP64
                data:
                - 5.1
                - 3.5
                - 1.4
                - 0.2
          application/octet-stream:
            schema:
              type: string
              format: binary
        required: true
      operationId: infer
    parameters:
    - in: path
      name: ref
      required: true
      schema:
        type: string
        minLength: 1
  /healthz:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: The process lives
      description: Route traffic by this, since cached models predict without Redis.
      tags:
      - operations
      security: []
      operationId: healthz
  /readyz:
    get:
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Redis answers, and allows all that is needed
      tags:
      - operations
      security: []
      operationId: readyz
  /metrics:
    get:
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: Prometheus metrics
      tags:
      - operations
      operationId: get_metrics
  /openapi.yaml:
    get:
      responses:
        '200':
          description: OK
          content:
            application/yaml:
              schema:
                type: object
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/DEFAULT_ERROR'
      summary: This description
      tags:
      - operations
      operationId: get_openapi
tags:
- name: datasets
  description: Tables to train on.
- name: jobs
  description: Training.
- name: models
  description: Trained models. `ref` is an id or a name.
- name: plots
  description: Pictures, as SVG or PNG.
- name: monitoring
  description: Watching a model once it is live.
- name: names
  description: Stable names for changing models.
- name: predictions
  description: Prediction, also by the Open Inference Protocol v2.
- name: operations
  description: Running the service.
openapi: 3.1.0
components:
  schemas:
    Problem:
      type: object
      properties:
        title:
          type: string
        status:
          type: integer
        code:
          type: string
          description: Stable, for programs.
        detail:
          type: string
          description: The cause and the remedy.
      required:
      - code
      - detail
      - status
      - title
      additionalProperties: false
    Dataset:
      type: object
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        rows:
          type: integer
        created_at:
          type: string
        columns:
          description: Each has `name`, `type` and `missing`. A category also has `distinct`, and `text`
            if training will read its words.
          type: array
          items:
            type: object
            required:
            - name
            - type
        read_as:
          type: object
          description: How the file was read.
          additionalProperties: {}
        notes:
          type: array
          items:
            type: string
      required:
      - columns
      - created_at
      - id
      - name
      - notes
      - read_as
      - rows
      additionalProperties: false
    DatasetPage:
      type: object
      properties:
        items:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/Dataset'
        next:
          type:
          - string
          - 'null'
      required:
      - items
      - next
      additionalProperties: false
    Preview:
      type: object
      properties:
        rows:
          description: The first rows.
          type: array
          items:
            type: object
      required:
      - rows
      additionalProperties: false
    SolverSpec:
      type: object
      properties:
        name:
          type: string
          enum:
          - perceptron
          - squared_perceptron
          - relaxation
          - least_squares
          - ho_kashyap
          - max_margin
          - svm
          - logistic
        update:
          type:
          - string
          - 'null'
          enum:
          - batch
          - single
          - null
          description: Move by the sum over all samples (batch), or after each sample (single).
        step:
          type:
          - string
          - 'null'
          enum:
          - auto
          - decreasing
          - fixed
          - newton
          - optimal
          - null
          description: 'The step rule: η = rate (fixed), rate/k in pass k (decreasing), ‖∇J‖²/∇JᵀH∇J (optimal),
            a ← a − H⁻¹∇J (newton), or the fastest sound route to the optimum (auto).'
        rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: The learning rate η of fixed and decreasing steps. If omitted, a safe one is derived.
          exclusiveMinimum: 0
        shuffle:
          type:
          - boolean
          - 'null'
          description: Visit single samples in a new random order each pass; false is file order.
        keep:
          type:
          - string
          - 'null'
          enum:
          - average
          - best
          - last
          - null
          description: Return the weights with the fewest training errors (best), the final ones (last),
            or the mean over all steps (average).
        init:
          type:
          - array
          - 'null'
          minItems: 1
          description: The start vector, bias first; one per class for three classes or more.
          items:
            anyOf:
            - type: number
            - type: array
              items:
                type: number
        max_iter:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000
          description: The most passes over the data. If omitted, it follows from the size of the data.
        max_seconds:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: The longest that one fit may run.
          exclusiveMinimum: 0
        tol:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: How near the optimum counts as reaching it, as a share of the criterion.
        margin:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: The margin b that every a·y should exceed.
        targets:
          description: 'The vector b: ones, fisher (n/n_class), or a positive number per row. The last
            two need two classes.'
          anyOf:
          - type: string
            enum:
            - fisher
            - ones
          - type: array
            items:
              type: number
              minimum: 0.0
              exclusiveMinimum: 0
          - type: 'null'
        l2:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Adds (l2/2)‖w‖², so it is 1/C. The bias is never penalised.
        l1:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Adds l1·‖w‖₁, which makes some weights exactly 0.
        trace:
          type:
          - boolean
          - 'null'
          description: Record each update in the history. For small problems only.
      required:
      - name
      additionalProperties: false
    FeaturesSpec:
      type: object
      properties:
        drop:
          type: array
          description: Columns to leave out; they are no inputs of the model.
          items:
            type: string
        keep:
          type: array
          description: Columns to use though they would be ignored.
          items:
            type: string
        categorical:
          type: array
          description: Columns of numbers to treat as categories.
          items:
            type: string
        text:
          description: 'Columns to read as text, besides those that are seen to be. false: read none so.'
          anyOf:
          - type: array
            items:
              type: string
          - type: boolean
        monotone:
          type:
          - object
          - 'null'
          description: 'By column, 1 or -1: the positive class''s probability never falls, or never rises.'
          additionalProperties:
            type: integer
            minimum: -1
            maximum: 1
        degree:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 10
          description: Use all products up to this degree. By default 1, or `auto` chooses.
        basis:
          description: The features to learn. `auto` for the solver `auto` with no degree, else `linear`.
          anyOf:
          - type: string
            enum:
            - auto
            - linear
          - type: array
            minItems: 1
            maxItems: 8
            items:
              type: string
              enum:
              - curves
              - rules
              - radial
          - type: 'null'
        standardize:
          type: boolean
          default: true
          description: Centre numbers and divide by their standard deviation.
      additionalProperties: false
    Costs:
      type: object
      properties:
        false_positive:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Of flagging a row of the other class.
          exclusiveMinimum: 0
        false_negative:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Of missing a row of the class.
          exclusiveMinimum: 0
      required:
      - false_negative
      - false_positive
      additionalProperties: false
    DecisionSpec:
      type: object
      properties:
        class:
          description: The class to flag. It becomes the positive one.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        threshold:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: From this probability.
        flag:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: This share of the rows.
          exclusiveMinimum: 0
        recall:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: Enough to find this share of the class.
          exclusiveMinimum: 0
        precision:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: As many as leave this share of them right.
          exclusiveMinimum: 0
        costs:
          description: So that the mistakes cost least.
          anyOf:
          - $ref: '#/components/schemas/Costs'
          - type: 'null'
      additionalProperties: false
    ValidationSpec:
      type: object
      properties:
        folds:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 100
        holdout:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: The share of rows to score.
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        dataset:
          description: A second dataset to score, or several.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 64
          - type: array
            minItems: 1
            maxItems: 1000
            items:
              type: string
              minLength: 1
              maxLength: 64
          - type: 'null'
        group:
          description: 'A column whose equal values stay on one side of each split. false: never group.'
          anyOf:
          - type: string
          - type: boolean
          - type: 'null'
        time:
          description: 'A column by which scored rows are later than the rest. false: ignore dates.'
          anyOf:
          - type: string
          - type: boolean
          - type: 'null'
      additionalProperties: false
    PromoteIf:
      type: object
      properties:
        metric:
          type:
          - string
          - 'null'
          enum:
          - accuracy
          - auc
          - average_precision
          - balanced_accuracy
          - log_loss
          - null
          description: 'Without it: accuracy, and the model must also pass on log loss.'
        min:
          type:
          - number
          - 'null'
          description: The least acceptable figure.
        max:
          type:
          - number
          - 'null'
          description: The greatest acceptable log_loss.
        max_drop:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: How much worse than the name's present model, on the validation dataset.
      additionalProperties: false
    JobSpec:
      type: object
      properties:
        label:
          type:
          - string
          - 'null'
          description: The column to predict, unless the format marks one.
        solver:
          default: auto
          description: One solver, a list to compare, or `auto`. See GET /solvers.
          anyOf:
          - type: string
            enum:
            - auto
            - perceptron
            - squared_perceptron
            - relaxation
            - least_squares
            - ho_kashyap
            - max_margin
            - svm
            - logistic
          - $ref: '#/components/schemas/SolverSpec'
          - type: array
            minItems: 1
            maxItems: 50
            items:
              anyOf:
              - type: string
                enum:
                - perceptron
                - squared_perceptron
                - relaxation
                - least_squares
                - ho_kashyap
                - max_margin
                - svm
                - logistic
              - $ref: '#/components/schemas/SolverSpec'
        features:
          default:
            drop: []
            keep: []
            categorical: []
            text: []
            monotone: null
            degree: null
            basis: null
            standardize: true
          $ref: '#/components/schemas/FeaturesSpec'
        classes:
          type:
          - array
          - 'null'
          description: Train on the rows of these classes only.
          items:
            anyOf:
            - type: string
            - type: integer
            - type: number
            - type: boolean
        positive:
          description: Of two classes, the one on the g(x) > 0 side.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        class_weight:
          anyOf:
          - type: string
            enum:
            - balanced
          - type: object
            additionalProperties:
              type: number
              minimum: 1.0e-09
              maximum: 1000000000.0
          - type: 'null'
        weight:
          type:
          - string
          - 'null'
          description: A column of row weights, which is then no input.
        decision:
          description: 'For two classes: which rows to flag.'
          anyOf:
          - $ref: '#/components/schemas/DecisionSpec'
          - type: 'null'
        validation:
          default: auto
          anyOf:
          - type: string
            enum:
            - auto
          - $ref: '#/components/schemas/ValidationSpec'
          - type: 'null'
        metric:
          type: string
          default: log_loss
          enum:
          - accuracy
          - auc
          - average_precision
          - balanced_accuracy
          - log_loss
          description: What ranks the candidates of a comparison.
        seed:
          type: integer
          default: 0
          minimum: 0
          maximum: 4294967295
        dataset:
          description: An id, or a list whose rows are taken together.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 64
          - type: array
            minItems: 1
            maxItems: 1000
            items:
              type: string
              minLength: 1
              maxLength: 64
        name:
          type:
          - string
          - 'null'
          pattern: ^(?!mdl_)[A-Za-z0-9][A-Za-z0-9._-]{0,63}(?!\n)$
          description: Moves to the model when the job succeeds.
        promote_if:
          description: Guards the move of `name`.
          anyOf:
          - $ref: '#/components/schemas/PromoteIf'
          - type: 'null'
      required:
      - dataset
      additionalProperties: false
    Progress:
      type: object
      properties:
        phase:
          type: string
        fraction:
          type: number
          description: An estimate of the share that is done. It never falls.
        iteration:
          type:
          - integer
          - 'null'
        criterion:
          type:
          - number
          - 'null'
        errors:
          type:
          - integer
          - 'null'
      required:
      - phase
      additionalProperties: false
    Certificate:
      type: object
      properties:
        rows:
          type: array
          items:
            type: integer
        weights:
          type: array
          items:
            type: number
        rivals:
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
            - type: number
            - type: boolean
      additionalProperties: false
    Part:
      type: object
      properties:
        basis:
          type: array
          items:
            type: string
        l2:
          type: number
        share:
          type: number
      required:
      - basis
      - l2
      - share
      additionalProperties: false
    Training:
      type: object
      properties:
        solver:
          type: string
        stop:
          type: string
          enum:
          - converged
          - max_iter
          - max_seconds
          - not_separable
          - separated
        separable:
          type:
          - boolean
          - 'null'
          description: Null unless proved.
        iterations:
          type: integer
        updates:
          type:
          - integer
          - 'null'
        errors:
          type: integer
          description: Training rows that it predicts wrongly.
        criterion:
          type:
          - number
          - 'null'
        margin:
          type:
          - number
          - 'null'
        seconds:
          type: number
          description: The final fit alone.
        rows:
          type: integer
        inputs:
          type: integer
          description: Those that have a weight other than 0.
        options:
          type: object
          description: The solver's, with the rate that it used.
          additionalProperties: {}
        certificate:
          $ref: '#/components/schemas/Certificate'
        blend:
          type: array
          description: The rest tells of its last part.
          items:
            $ref: '#/components/schemas/Part'
      required:
      - solver
      - stop
      additionalProperties: false
    ClassMetrics:
      type: object
      properties:
        precision:
          type:
          - number
          - 'null'
        recall:
          type:
          - number
          - 'null'
        f1:
          type:
          - number
          - 'null'
        rows:
          anyOf:
          - type: integer
          - type: number
      required:
      - f1
      - precision
      - recall
      - rows
      additionalProperties: false
    Threshold:
      type: object
      properties:
        threshold:
          type: number
        flagged:
          type: number
          description: The share of rows called positive.
        precision:
          type:
          - number
          - 'null'
        recall:
          type:
          - number
          - 'null'
      required:
      - flagged
      - precision
      - recall
      - threshold
      additionalProperties: false
    Lift:
      type: object
      properties:
        threshold:
          type: number
        flagged:
          type: number
          description: The share of rows called positive.
        precision:
          type:
          - number
          - 'null'
        recall:
          type:
          - number
          - 'null'
        lift:
          type:
          - number
          - 'null'
          description: The precision over the share of rows that are positive.
      required:
      - flagged
      - lift
      - precision
      - recall
      - threshold
      additionalProperties: false
    Band:
      type: object
      properties:
        rows:
          anyOf:
          - type: integer
          - type: number
        predicted:
          type: number
        actual:
          type: number
      required:
      - actual
      - predicted
      - rows
      additionalProperties: false
    Validation:
      type: object
      properties:
        method:
          type: string
          enum:
          - dataset
          - folds
          - holdout
        rows:
          description: Rows scored, each as its weight.
          anyOf:
          - type: integer
          - type: number
        group:
          type:
          - string
          - 'null'
          description: The column whose values each stayed on one side.
        time:
          type:
          - string
          - 'null'
          description: The column by which the scored rows were later.
        groups:
          type:
          - integer
          - 'null'
          description: 'Among the scored rows: by that column, as copies, or as weighted rows.'
        accuracy:
          type: number
        baseline_accuracy:
          type:
          - number
          - 'null'
          description: Of always choosing the commonest class.
        balanced_accuracy:
          type:
          - number
          - 'null'
        log_loss:
          type:
          - number
          - 'null'
        log_loss_error:
          type:
          - number
          - 'null'
          description: Its standard error.
        auc:
          type:
          - number
          - 'null'
        average_precision:
          type:
          - number
          - 'null'
        confusion:
          type: array
          description: True class by row, predicted by column.
          items:
            type: array
            items:
              anyOf:
              - type: integer
              - type: number
        per_class:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/ClassMetrics'
        thresholds:
          type: array
          description: For two classes.
          items:
            $ref: '#/components/schemas/Threshold'
        lift:
          type: array
          description: For two classes, by share flagged.
          items:
            $ref: '#/components/schemas/Lift'
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
      required:
      - accuracy
      - confusion
      - method
      additionalProperties: false
    Decision:
      type: object
      properties:
        class:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
        threshold:
          type: number
          minimum: 0.0
          maximum: 1.0
        asked:
          $ref: '#/components/schemas/DecisionSpec'
        flagged:
          type:
          - number
          - 'null'
          description: The share of rows.
        precision:
          type:
          - number
          - 'null'
        recall:
          type:
          - number
          - 'null'
        cost:
          type:
          - number
          - 'null'
          description: Of the mean row, by `costs`.
      required:
      - asked
      - class
      - threshold
      additionalProperties: false
    Failure:
      type: object
      properties:
        code:
          type: string
        detail:
          type: string
        certificate:
          anyOf:
          - $ref: '#/components/schemas/Certificate'
          - type: 'null'
      required:
      - code
      - detail
      additionalProperties: false
    Standing:
      type: object
      properties:
        solver:
          type: object
          additionalProperties: {}
        degree:
          type: integer
        basis:
          anyOf:
          - type: string
            enum:
            - linear
          - type: array
            items:
              type: string
        status:
          type: string
          enum:
          - failed
          - succeeded
        score:
          type:
          - number
          - 'null'
          description: By the job's `metric`.
        log_loss:
          type:
          - number
          - 'null'
        accuracy:
          type:
          - number
          - 'null'
        inputs:
          type:
          - integer
          - 'null'
          description: 'In use: in the model, or the splits'' median.'
        stops:
          type:
          - array
          - 'null'
          items:
            type: string
            enum:
            - converged
            - max_iter
            - max_seconds
            - not_separable
            - separated
        seconds:
          type:
          - number
          - 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        blend:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Part'
      required:
      - basis
      - degree
      - solver
      - status
      additionalProperties: false
    Promotion:
      type: object
      properties:
        name:
          type: string
        promoted:
          type: boolean
        reason:
          type: string
        previous:
          type:
          - string
          - 'null'
          description: The name's model until then.
      required:
      - name
      - promoted
      - reason
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        model:
          type:
          - string
          - 'null'
        spec:
          type: object
          description: The request, with defaults filled in.
          title: Request
          additionalProperties: {}
        attempts:
          type: integer
        progress:
          anyOf:
          - $ref: '#/components/schemas/Progress'
          - type: 'null'
        training:
          anyOf:
          - $ref: '#/components/schemas/Training'
          - type: 'null'
        validation:
          anyOf:
          - $ref: '#/components/schemas/Validation'
          - type: 'null'
        decision:
          $ref: '#/components/schemas/Decision'
        leaderboard:
          type: array
          description: Best first.
          items:
            $ref: '#/components/schemas/Standing'
        promotion:
          anyOf:
          - $ref: '#/components/schemas/Promotion'
          - type: 'null'
        notes:
          type: array
          items:
            type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        created_at:
          type: string
        started_at:
          type:
          - string
          - 'null'
        finished_at:
          type:
          - string
          - 'null'
      required:
      - attempts
      - created_at
      - id
      - model
      - spec
      - status
      additionalProperties: false
    JobPage:
      type: object
      properties:
        items:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/Job'
        next:
          type:
          - string
          - 'null'
      required:
      - items
      - next
      additionalProperties: false
    History:
      type: object
      properties:
        iteration:
          type: array
          items:
            type:
            - number
            - 'null'
        criterion:
          type: array
          items:
            type:
            - number
            - 'null'
        errors:
          type: array
          items:
            type:
            - number
            - 'null'
        step:
          type: array
          items:
            type:
            - number
            - 'null'
        seconds:
          type: array
          items:
            type:
            - number
            - 'null'
        weights:
          description: 'Of small models, in the data''s units, bias first: a vector for each point with
            two classes, and a vector per class with more.'
          type: array
          items:
            type: array
            items: {}
        trace:
          description: With `solver.trace`, for each update its `pass`, its `row` (from 1, or null for
            a batch) and the `weights` after it.
          type: array
          items:
            type: object
            required:
            - pass
            - row
            - weights
      required:
      - criterion
      - errors
      - iteration
      - seconds
      - step
      additionalProperties: false
    ModelSummary:
      type: object
      properties:
        id:
          type: string
        job:
          type:
          - string
          - 'null'
          description: Null for an imported model.
        dataset:
          type:
          - string
          - array
          - 'null'
          items:
            type: string
        label:
          type: string
        classes:
          type: array
          items:
            type:
            - string
            - number
            - boolean
        positive:
          description: Of two classes, the one on the g(x) > 0 side.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        degree:
          type: integer
        basis:
          description: '`linear`, or the learnt blocks.'
          oneOf:
          - const: linear
          - type: array
            items:
              enum:
              - curves
              - rules
              - radial
        training:
          $ref: '#/components/schemas/Training'
        validation:
          anyOf:
          - $ref: '#/components/schemas/Validation'
          - type: 'null'
        decision:
          $ref: '#/components/schemas/Decision'
        notes:
          type: array
          items:
            type: string
        created_at:
          type: string
      required:
      - classes
      - created_at
      - degree
      - id
      - label
      - training
      additionalProperties: false
    ModelSummaryPage:
      type: object
      properties:
        items:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/ModelSummary'
        next:
          type:
          - string
          - 'null'
      required:
      - items
      - next
      additionalProperties: false
    Importance:
      type: object
      properties:
        name:
          type: string
        importance:
          type: number
          description: Its share of all the inputs' losses.
        loss:
          type:
          - number
          - 'null'
          description: How far log loss rises without it.
      required:
      - importance
      - name
      additionalProperties: false
    Intervals:
      type: object
      properties:
        note:
          type: string
        bounds:
          type: array
          items:
            type:
            - array
            - 'null'
            items:
              type: number
        references:
          type: object
          additionalProperties:
            type: integer
      required:
      - note
      additionalProperties: false
    Word:
      type: object
      properties:
        column:
          type: string
        word:
          type: string
        contribution:
          type: number
          description: What it adds to the class's score, against the others.
      required:
      - column
      - contribution
      - word
      additionalProperties: false
    ExportedModel:
      type: object
      properties:
        training:
          $ref: '#/components/schemas/Training'
        validation:
          anyOf:
          - $ref: '#/components/schemas/Validation'
          - type: 'null'
        importance:
          type: array
          description: Inputs by what is lost without them.
          items:
            $ref: '#/components/schemas/Importance'
        notes:
          type: array
          items:
            type: string
        decision:
          $ref: '#/components/schemas/Decision'
        monotone:
          type: object
          description: As its job gave it.
          additionalProperties:
            type: integer
        intervals:
          $ref: '#/components/schemas/Intervals'
        words:
          type: object
          description: Those that tell each class.
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Word'
        format:
          type: string
          enum:
          - halfspace-model
        version:
          type: integer
        classes:
          type: array
          minItems: 2
          items:
            anyOf:
            - type: string
            - type: integer
            - type: number
            - type: boolean
        positive:
          description: Of two classes, the one on the g(x) > 0 side.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        encoder:
          type: object
          description: How a row becomes features.
          additionalProperties: {}
        weights:
          type: array
          description: On the encoder's features.
          items:
            type: array
            items:
              type: number
        bias:
          type: array
          items:
            type: number
        temperature:
          type: number
          minimum: 1.0e-150
          maximum: 1.0e+150
        reference:
          type: object
          description: What drift is measured from.
          additionalProperties: {}
      required:
      - bias
      - classes
      - encoder
      - format
      - importance
      - notes
      - positive
      - temperature
      - training
      - validation
      - version
      - weights
      additionalProperties: false
    ModelDetail:
      type: object
      properties:
        id:
          type: string
        job:
          type:
          - string
          - 'null'
          description: Null for an imported model.
        dataset:
          type:
          - string
          - array
          - 'null'
          items:
            type: string
        label:
          type: string
        classes:
          type: array
          items:
            type:
            - string
            - number
            - boolean
        positive:
          description: Of two classes, the one on the g(x) > 0 side.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        degree:
          type: integer
        basis:
          description: '`linear`, or the learnt blocks.'
          oneOf:
          - const: linear
          - type: array
            items:
              enum:
              - curves
              - rules
              - radial
        training:
          $ref: '#/components/schemas/Training'
        validation:
          anyOf:
          - $ref: '#/components/schemas/Validation'
          - type: 'null'
        decision:
          $ref: '#/components/schemas/Decision'
        notes:
          type: array
          items:
            type: string
        created_at:
          type: string
        inputs:
          description: Every column but the label and `drop`, in file order.
          type: array
          items:
            type: object
            required:
            - name
            - type
        ignored:
          description: Inputs that do not affect the score.
          type: array
          items:
            type: object
            required:
            - name
            - reason
        importance:
          type: array
          description: Inputs by what is lost without them.
          items:
            $ref: '#/components/schemas/Importance'
        monotone:
          type: object
          description: As its job gave it.
          additionalProperties:
            type: integer
        words:
          type: object
          description: Those that tell each class.
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Word'
        features:
          type: array
          items:
            type: string
        weights:
          description: One row for two classes, else one per class.
          type: array
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        bias:
          type: array
          items:
            type:
            - number
            - 'null'
        ranges:
          type: object
          description: Each number's least and greatest in training.
          additionalProperties: {}
        scaling:
          type: object
          description: What comes before products or a learnt basis.
          additionalProperties: {}
        temperature:
          type: number
          description: Probabilities are softmax(scores / temperature).
      required:
      - classes
      - created_at
      - degree
      - id
      - importance
      - label
      - training
      additionalProperties: false
    Point:
      type: object
      properties:
        value:
          anyOf:
          - type: number
          - type: string
        effect:
          description: In the score, or with more classes in each.
          anyOf:
          - type: number
          - type: array
            items:
              type: number
      required:
      - effect
      - value
      additionalProperties: false
    Level:
      type: object
      properties:
        level:
          type: string
        effect:
          description: In the score, or with more classes in each.
          anyOf:
          - type: number
          - type: array
            items:
              type: number
        odds_ratio:
          type:
          - number
          - 'null'
          description: In a linear logistic model of two classes.
        interval:
          type:
          - array
          - 'null'
          description: 95%, for the ratio. Null if the rows give none.
          items:
            type: number
      required:
      - effect
      - level
      additionalProperties: false
    Effect:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
          enum:
          - category
          - date
          - number
          - sparse
          - tags
          - text
        used:
          type: boolean
          description: False if all its weights are 0.
        reference:
          description: The value whose effect is 0.
          anyOf:
          - type: number
          - type: string
          - type: 'null'
        points:
          type: array
          items:
            $ref: '#/components/schemas/Point'
        missing:
          description: The effect of a blank.
          anyOf:
          - type: number
          - type: array
            items:
              type: number
        levels:
          type: array
          items:
            $ref: '#/components/schemas/Level'
        words:
          type: object
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Word'
        odds_ratio:
          type:
          - number
          - 'null'
          description: In a linear logistic model of two classes.
        interval:
          type:
          - array
          - 'null'
          description: 95%, for the ratio. Null if the rows give none.
          items:
            type: number
      required:
      - name
      - type
      - used
      additionalProperties: false
    Effects:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
        notes:
          type: array
          items:
            type: string
      required:
      - items
      - notes
      additionalProperties: false
    EvaluateRequest:
      type: object
      properties:
        dataset:
          description: An id, or a list whose rows are taken together.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 64
          - type: array
            minItems: 1
            maxItems: 1000
            items:
              type: string
              minLength: 1
              maxLength: 64
      required:
      - dataset
      additionalProperties: false
    ScoreDrift:
      type: object
      properties:
        psi:
          type: number
          description: The population stability index.
        drifted:
          type: boolean
          description: Whether it is over 0.1, and beyond chance for so many rows.
      required:
      - drifted
      - psi
      additionalProperties: false
    Shares:
      type: object
      properties:
        missing:
          type: number
        unseen:
          type: number
          description: Categories, tags or scripts that training did not have.
        out_of_range:
          type: number
          description: Numbers and dates beyond those of training.
      required:
      - missing
      - out_of_range
      - unseen
      additionalProperties: false
    ColumnDrift:
      type: object
      properties:
        name:
          type: string
        psi:
          type: number
        drifted:
          type: boolean
        missing:
          type: number
        unseen:
          type: number
        out_of_range:
          type: number
        training:
          $ref: '#/components/schemas/Shares'
      required:
      - drifted
      - missing
      - name
      - out_of_range
      - psi
      - training
      - unseen
      additionalProperties: false
    Drift:
      type: object
      properties:
        score:
          $ref: '#/components/schemas/ScoreDrift'
        columns:
          type: array
          description: The used inputs, most drifted first.
          items:
            $ref: '#/components/schemas/ColumnDrift'
      required:
      - columns
      - score
      additionalProperties: false
    Evaluation:
      type: object
      properties:
        method:
          type: string
          enum:
          - dataset
          - folds
          - holdout
        rows:
          description: Rows scored, each as its weight.
          anyOf:
          - type: integer
          - type: number
        group:
          type:
          - string
          - 'null'
          description: The column whose values each stayed on one side.
        time:
          type:
          - string
          - 'null'
          description: The column by which the scored rows were later.
        groups:
          type:
          - integer
          - 'null'
          description: 'Among the scored rows: by that column, as copies, or as weighted rows.'
        accuracy:
          type: number
        baseline_accuracy:
          type:
          - number
          - 'null'
          description: Of always choosing the commonest class.
        balanced_accuracy:
          type:
          - number
          - 'null'
        log_loss:
          type:
          - number
          - 'null'
        log_loss_error:
          type:
          - number
          - 'null'
          description: Its standard error.
        auc:
          type:
          - number
          - 'null'
        average_precision:
          type:
          - number
          - 'null'
        confusion:
          type: array
          description: True class by row, predicted by column.
          items:
            type: array
            items:
              anyOf:
              - type: integer
              - type: number
        per_class:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/ClassMetrics'
        thresholds:
          type: array
          description: For two classes.
          items:
            $ref: '#/components/schemas/Threshold'
        lift:
          type: array
          description: For two classes, by share flagged.
          items:
            $ref: '#/components/schemas/Lift'
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
        model:
          type: string
          description: Its id.
        decision:
          description: The model's, with its figures on these rows.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        drift:
          description: Null for a model that has no reference.
          anyOf:
          - $ref: '#/components/schemas/Drift'
          - type: 'null'
        notes:
          type: array
          items:
            type: string
      required:
      - accuracy
      - confusion
      - decision
      - drift
      - method
      - model
      - notes
      additionalProperties: false
    LiveDrift:
      type: object
      properties:
        model:
          type: string
        hours:
          type: number
        rows:
          type: integer
          description: Predicted in the window, by all API processes.
        drift:
          $ref: '#/components/schemas/Drift'
      required:
      - drift
      - hours
      - model
      - rows
      additionalProperties: false
    Target:
      type: object
      properties:
        model:
          type: string
        moved_at:
          type: string
      required:
      - model
      - moved_at
      additionalProperties: false
    Name:
      type: object
      properties:
        name:
          type: string
        model:
          type: string
        moved_at:
          type: string
        earlier:
          type: array
          description: Newest first; not in lists.
          items:
            $ref: '#/components/schemas/Target'
      required:
      - model
      - moved_at
      - name
      additionalProperties: false
    NamePage:
      type: object
      properties:
        items:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/Name'
        next:
          type:
          - string
          - 'null'
      required:
      - items
      - next
      additionalProperties: false
    NameMove:
      type: object
      properties:
        model:
          type: string
          minLength: 1
          maxLength: 64
      required:
      - model
      additionalProperties: false
    PredictRequest:
      type: object
      properties:
        model:
          type: string
          minLength: 1
          maxLength: 64
          description: An id or a name.
        include:
          type: array
          items:
            type: string
            enum:
            - scores
            - distances
            - contributions
            - reasons
            - words
        threshold:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: For two classes, the probability from which the label is the positive one. It overrides
            the model's decision.
        probabilities:
          type: boolean
          description: false leaves them out, for labels alone.
        top:
          type: integer
          minimum: 1
          description: Give this many likeliest classes, in place of every probability.
        echo:
          type: array
          description: Columns to return as they came.
          items:
            type: string
        rows:
          description: Each is an object, matched by name, or an array in the order of the model's `inputs`.
            A model that uses only one text also takes that text alone.
          type: array
          items:
            anyOf:
            - type: object
            - type: array
              items: {}
            - type: string
      required:
      - model
      - rows
      additionalProperties: false
    Reason:
      type: object
      properties:
        column:
          type: string
        value:
          description: 'The row''s cell: a number as it was read.'
          anyOf:
          - type: number
          - type: string
          - type: 'null'
        contribution:
          type: number
          description: What it adds to the label's lead, beyond a typical row.
      required:
      - column
      - contribution
      - value
      additionalProperties: false
    Prediction:
      type: object
      properties:
        model:
          type: string
        classes:
          type: array
          items:
            type:
            - string
            - number
            - boolean
        labels:
          type: array
          items:
            type:
            - string
            - number
            - boolean
        probabilities:
          description: In the order of `classes`. Absent with `top`, or if not wanted.
          type: array
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        top_classes:
          description: With `top`, each row's likeliest.
          type: array
          items:
            type: array
            items:
              type:
              - string
              - number
              - boolean
        top_probabilities:
          description: Of those classes.
          type: array
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        scores:
          description: 'g(x): one value a row for two classes.'
          type: array
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        distances:
          description: To the nearest boundary.
          type: array
          items:
            type:
            - number
            - 'null'
        contributions:
          description: For each row and score, a `base` and a value by input in `columns`; they sum to
            it.
          type: array
          items:
            type: array
            items:
              type: object
              required:
              - base
              - columns
        reasons:
          type: array
          description: For each row, the few inputs that count most towards its label.
          items:
            type: array
            items:
              $ref: '#/components/schemas/Reason'
        words:
          type: array
          description: For each row, the words and tags that count most towards its label.
          items:
            type: array
            items:
              $ref: '#/components/schemas/Word'
        echo:
          type: object
          description: The echoed columns by name.
          additionalProperties: {}
        notes:
          type: array
          items:
            type: string
      required:
      - classes
      - labels
      - model
      - notes
      additionalProperties: false
    Readiness:
      type: object
      properties:
        ready:
          type: boolean
        workers:
          type: integer
          description: Live worker processes.
        queued:
          type: integer
        running:
          type: integer
      required:
      - queued
      - ready
      - running
      - workers
      additionalProperties: false
  responses:
    DEFAULT_ERROR:
      description: What went wrong. Routes under /v2 give `error` alone, as their protocol says.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
        application/json:
          schema:
            type: object
            required:
            - error
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
    basic:
      type: http
      scheme: basic
